"""Every pool learner keeps the promises of the library's protocol."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest

import cotrain
from cotrain import kernels, splitting

TABLE = splitting.intervals(12)
POOL = np.random.default_rng(0).random((200, 12)) < 0.3
WORDS = np.eye(8).repeat(20, axis=0)

ON_TABLE = {"table": TABLE, "epsilon": 0}
DRAWING = {
    "passive": (partial(splitting.PassiveLearner, **ON_TABLE), TABLE.outputs[30]),
    "cal": (partial(splitting.CALLearner, **ON_TABLE), TABLE.outputs[30]),
    "splitting": (partial(splitting.SplittingLearner, **ON_TABLE), TABLE.outputs[30]),
    "diameter": (partial(splitting.DiameterLearner, **ON_TABLE, n_samples=16), TABLE.outputs[30]),
    "disjunction": (
        partial(splitting.DisjunctionLearner, POOL, epsilon=0.01, prior=0.25, n_samples=16),
        POOL[:, :3].any(axis=1),
    ),
}
CASES = DRAWING | {
    "commonality": (partial(splitting.CommonalityLearner, WORDS, epsilon=0.1), WORDS[:, 0])
}
each_case = pytest.mark.parametrize(("make", "labels"), CASES.values(), ids=CASES)
each_drawing = pytest.mark.parametrize(("make", "labels"), DRAWING.values(), ids=DRAWING)


def outcome(learner, oracle):
    return learner.learn(oracle), learner.hypothesis


def saved(learner, folder):
    learner.save(folder / "run.cotrain")
    return cotrain.load(folder / "run.cotrain")


@each_case
def test_a_copy_made_at_any_point_goes_on_alike(make, labels, tmp_path):
    expected, learner = outcome(make(), labels), make()
    assert expected[0].n_labels >= 4
    for _ in range(3):
        question = learner.scan()
        for clone in saved(learner, tmp_path), pickle.loads(pickle.dumps(learner)):
            assert clone.pending == (question,)
            assert outcome(clone, labels) == expected
        learner.tell(question.id, labels[question.index])
        learner.hypothesis  # noqa: B018  (looking must not change the run)
        assert outcome(saved(learner, tmp_path), labels) == expected
        assert outcome(copy.copy(learner), labels) == expected


@each_case
def test_the_build_does_not_matter(make, labels):
    expected = outcome(make(), labels)
    for build in kernels.available():
        with kernels.use(build):
            assert outcome(make(), labels) == expected


@each_case
def test_a_person_with_other_names_for_the_classes_makes_the_same_run(make, labels):
    asked, names = [], ("no", "yes")

    def person(question):
        asked.append(question.id)
        return names[int(labels[question.index])]

    (result, found), (expected, truth) = (
        outcome(make(classes=names), person),
        outcome(make(), labels),
    )
    assert (asked, found) == ([record.id for record in expected.history], truth)
    assert len(set(asked)) == result.n_labels
    assert max(asked) < result.n_draws


@each_case
def test_a_bad_answer_or_a_second_scan_changes_nothing(make, labels):
    learner = make()
    question = learner.scan()
    with pytest.raises(ValueError, match="the classes are 0, 1"):
        learner.tell(question.id, -1)
    with pytest.raises(RuntimeError, match="is still open"):
        learner.scan()
    assert outcome(learner, labels) == outcome(make(), labels)


@each_case
def test_learning_goes_on_after_ctrl_c(make, labels):
    def interrupt(question):
        raise KeyboardInterrupt

    learner = make()
    with pytest.raises(KeyboardInterrupt):
        learner.learn(interrupt)
    assert outcome(learner, labels) == outcome(make(), labels)


@each_case
def test_a_skipped_point_is_never_asked_again(make, labels):
    asked = []
    result = make().learn(lambda question: asked.append(question.index))
    assert (result.stop_reason, result.n_labels) == ("pool_exhausted", 0)
    assert len(asked) == len(set(asked)) > 0


@each_drawing
def test_half_of_the_labels_missing_ends_soon(make, labels):
    for seed in range(10):
        known = np.random.default_rng(seed).random(len(labels)) < 0.5
        result = make(seed=seed).learn(np.where(known, labels, np.nan))
        assert result.stop_reason != "draw_budget"
        assert result.n_draws < 20_000


@each_case
def test_the_label_budget_is_exact(make, labels):
    result = make(max_labels=2).learn(labels)
    assert (result.stop_reason, result.n_labels, result.route) == ("label_budget", 2, None)


@each_drawing
def test_the_draw_budget_is_exact(make, labels):
    result = make(max_draws=2).learn(labels)
    assert (result.stop_reason, result.n_draws) == ("draw_budget", 2)


@each_drawing
def test_the_seed_matters(make, labels):
    assert make(seed=1).learn(labels) != make(seed=2).learn(labels)
