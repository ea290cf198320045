"""What the guarantee rests on. Each check passes as the code is, and fails once it is broken."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest

import cotrain
from cotrain import Review
from cotrain._data.labels import MISSING
from cotrain.algorithms._budget.pool import PoolCoTraining
from cotrain.algorithms._budget.pool.final_fit import Refit
from cotrain.algorithms._finish import rule as rule_module
from cotrain.algorithms._finish.queue import Queue
from cotrain.algorithms._finish.rule import StoppingRule
from cotrain.protocol._pool import SKIPPED
from tests.algorithms.finish import drafts

N_ROWS = 300
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=N_ROWS)
X = 1.5 * np.eye(3, 8)[TRUTH] + RNG.normal(size=(N_ROWS, 8))


@pytest.fixture(autouse=True)
def _quick_fit(monkeypatch):
    """The nearest class mean, which any one label moves."""

    def log_probabilities(self, labels):
        means = np.array([X[labels == label].mean(axis=0) for label in range(3)])
        return [-((X[:, None] - means) ** 2).sum(axis=2)]

    monkeypatch.setattr(Refit, "log_probabilities", log_probabilities)


def pool_review(seed):
    known = np.where(np.arange(N_ROWS) < 15, TRUTH, None)
    return PoolCoTraining([X], range(3), labels=known).review(0.05, seed=seed)


def queue_of(review):
    return review._rule.queue.order[:100].tolist()


def the_queue_is_the_same_whichever_rows_are_checks():
    reviews = [pool_review(seed) for seed in range(5)]
    first_order = queue_of(reviews[0])
    for review in reviews:
        review.run(TRUTH)
    assert len({review.result.n_labels for review in reviews}) > 1
    assert queue_of(reviews[0]) != first_order
    queues = sorted((review._rule.queue for review in reviews), key=lambda queue: queue.position)
    for shorter, longer in pairwise(queues):
        assert np.array_equal(shorter.order[: shorter.position], longer.order[: shorter.position])


def a_row_that_is_not_asked_keeps_its_first_draft():
    review = pool_review(0)
    draft = review.draft
    review.run(TRUTH)
    assert np.array_equal(review.draft, draft)
    assert np.array_equal(review.labels, np.where(review.answered, TRUTH, draft))


def a_correction_does_not_move_the_queue():
    mistaken, corrected = pool_review(0), pool_review(0)
    row = queue_of(mistaken)[5]
    for review in mistaken, corrected:
        review.tell(row, (TRUTH[row] + 1) % 3)
    corrected.tell(row, TRUTH[row])
    for review in mistaken, corrected:
        review.run(TRUTH)
    assert queue_of(mistaken) == queue_of(corrected)
    assert corrected.labels[row] == TRUTH[row]


def a_correction_of_a_check_reopens_the_review():
    review = Review([0] * 200, epsilon=0.1)
    check = review.run([0] * 200).history[-1].id
    review.tell(check, 1)
    assert not review.result.done
    review.tell(check, 0)
    assert review.run([0] * 200).done


def skipping_the_wrong_drafts_does_not_hide_them():
    draft, confidence = drafts.spread_evenly(40, 4)
    oracle = [None if is_wrong else 0 for is_wrong in draft]
    n_done = sum(Review(draft, confidence, 0.1, seed=seed).run(oracle).done for seed in range(30))
    assert n_done / 30 <= drafts.allowance(0.05, 30)


def copies_of_a_wrong_row_are_not_missed_together():
    trap = drafts.one_too_many_on_the_surest_rows(50, 9)
    assert drafts.broken_share(*trap, 0.18, 0.05, 30) <= drafts.allowance(0.05, 30)


def a_resumed_review_has_the_same_checks():
    review = Review(*drafts.typical(200), epsilon=0.05)
    assert pickle.loads(pickle.dumps(review)).ask(20) == review.ask(20)


def a_review_of_a_finished_table_draws_new_checks():
    draft, confidence = drafts.spread_evenly(400, 40)
    first = Review(draft, confidence, 0.15)
    first.run([0] * 400)
    second = Review(first.labels, confidence, 0.02)
    assert np.count_nonzero(first.labels) > 16
    assert not first.answered[[question.id for question in second.ask(10)]].all()


def confidences_learnt_from_a_review_draw_new_checks():
    draft, n_broken = drafts.spread_evenly(200, 15)[0], 0
    for seed in range(10):
        first = Review(draft, None, 0.1, seed=seed)
        for question in first.ask(40):
            first.tell(question.id, 0)
        second = Review(draft, first.labels == draft, 0.1, seed=seed)
        second.run([0] * 200)
        n_broken += np.count_nonzero(second.labels) > 20
    assert n_broken / 10 <= drafts.allowance(0.05, 10)


def after(patch, cls, name, change):
    """Make a method end with ``change(self, *arguments)``."""
    method = getattr(cls, name)

    def changed(self, *arguments):
        method(self, *arguments)
        change(self, *arguments)

    patch.setattr(cls, name, changed)


def let_the_queue_learn_checks(patch):
    after(patch, StoppingRule, "record", lambda rule, row, y: rule.queue._taught.put(row, y))


def let_checks_count_towards_a_batch(patch):
    def tell_count(rule, row, answer):
        rule.queue.n_answers = N_ROWS - rule.n_open

    after(patch, StoppingRule, "record", tell_count)
    patch.setattr(Queue, "n_answers", 0, raising=False)
    patch.setattr(Queue, "_batch_end", lambda queue: queue.position + max(20, queue.n_answers // 5))


def let_a_refit_redraft(patch):
    def redraft(rule, row, answer):
        labels = np.maximum(rule.queue._taught, rule.queue.earlier)
        rule.queue.draft[:] = rule.queue.refit.log_probabilities(labels)[0].argmax(axis=1)
        rule._count()

    after(patch, StoppingRule, "record", redraft)


def let_the_queue_learn_corrections(patch):
    after(patch, StoppingRule, "record", lambda rule, row, y: rule._first_answers.put(row, y))


def judge_a_check_once(patch):
    record = StoppingRule.record

    def record_first_answer(rule, row, answer):
        if rule.answers[row] == MISSING:
            record(rule, row, answer)

    patch.setattr(StoppingRule, "record", record_first_answer)


def take_a_skip_for_right(patch):
    record = StoppingRule.record

    def forgive(rule, row, answer):
        record(rule, row, rule.queue.draft[row] if answer == SKIPPED else answer)

    patch.setattr(StoppingRule, "record", forgive)


def draw_with(patch, draw):
    def redraw(queue, seed, attempt):
        return draw(np.random.default_rng(seed), len(queue))

    patch.setattr(rule_module, "_draw", redraw)


def draw_once_for_ten_copies(patch):
    draw_with(patch, lambda rng, n_rows: rng.random(n_rows // 10).repeat(10))


def draw_from_the_seed_alone(patch):
    draw_with(patch, lambda rng, n_rows: rng.random(n_rows))


def draw_without_the_order(patch):
    draw = rule_module._draw

    def draw_in_order_of_rows(queue, seed, attempt):
        queue = copy.copy(queue)
        queue.order = np.sort(queue.order)
        return draw(queue, seed, attempt)

    patch.setattr(rule_module, "_draw", draw_in_order_of_rows)


def draw_again_on_loading(patch):
    restore, rng = StoppingRule._restore, np.random.default_rng(0)

    def shuffle_and_restore(rule):
        rule.uniforms = rng.permutation(rule.uniforms)
        restore(rule)

    patch.setattr(StoppingRule, "_restore", shuffle_and_restore)


@pytest.mark.parametrize(
    ("check", "sabotage"),
    [
        (the_queue_is_the_same_whichever_rows_are_checks, let_the_queue_learn_checks),
        (the_queue_is_the_same_whichever_rows_are_checks, let_checks_count_towards_a_batch),
        (a_row_that_is_not_asked_keeps_its_first_draft, let_a_refit_redraft),
        (a_correction_does_not_move_the_queue, let_the_queue_learn_corrections),
        (a_correction_of_a_check_reopens_the_review, judge_a_check_once),
        (skipping_the_wrong_drafts_does_not_hide_them, take_a_skip_for_right),
        (copies_of_a_wrong_row_are_not_missed_together, draw_once_for_ten_copies),
        (a_resumed_review_has_the_same_checks, draw_again_on_loading),
        (a_review_of_a_finished_table_draws_new_checks, draw_from_the_seed_alone),
        (confidences_learnt_from_a_review_draw_new_checks, draw_without_the_order),
    ],
    ids=lambda function: function.__name__,
)
def test_an_invariant_holds_and_breaking_it_is_noticed(check, sabotage, monkeypatch):
    check()
    sabotage(monkeypatch)
    with pytest.raises(AssertionError):
        check()


def test_refits_come_after_twenty_rows_or_a_fifth_of_those_passed(monkeypatch):
    fit, sizes = Refit.log_probabilities, []

    def counted_fit(task, labels):
        sizes.append(np.count_nonzero(labels != MISSING))
        return fit(task, labels)

    monkeypatch.setattr(Refit, "log_probabilities", counted_fit)
    pool_review(0).run(TRUTH)
    assert sizes[:8] == [15, 35, 55, 75, 95, 115, 138, 165]


def test_the_model_learns_every_answer_and_a_class_that_is_added_late():
    review = pool_review(0)
    review.model.add_class("new")
    review.tell(queue_of(review)[0], "new")
    result = review.run(TRUTH)
    assert review.model.result.n_labels == result.n_earlier + result.n_labels
    assert (result.n_known, review.labels.tolist().count("new")) == (0, 1)


def test_a_saved_review_holds_the_views_once(tmp_path):
    wide = np.tile(X, 50)
    PoolCoTraining([wide], range(3), labels=TRUTH).review().save(tmp_path / "review.cotrain")
    assert wide.nbytes < (tmp_path / "review.cotrain").stat().st_size < 1.2 * wide.nbytes


def test_a_loaded_queue_knows_nothing_that_its_model_was_given_later(tmp_path):
    model = pool_review(0).model
    model.add_examples([X[:2]], [0, 1])
    review = model.review(0.05)
    model.add_class("new", [X[:1]])
    model.add_examples([X[2:9]], TRUTH[2:9])
    review.save(tmp_path / "review.cotrain")
    loaded = cotrain.load(tmp_path / "review.cotrain")
    refit = loaded._rule.queue.refit
    assert (refit.classes, refit.task.outside_labels.tolist()) == ((0, 1, 2), [0, 1])
    assert np.array_equal(refit.task.outside[0], review._rule.queue.refit.task.outside[0])
    assert loaded.run(TRUTH) == review.run(TRUTH)


def test_an_answer_outlives_a_refit_that_fails(monkeypatch):
    whole, interrupted = pool_review(0), pool_review(0)
    whole.run(TRUTH)
    with monkeypatch.context() as patch:
        patch.setattr(Refit, "log_probabilities", lambda task, labels: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            interrupted.run(TRUTH)
    assert not interrupted.pending
    assert interrupted.run(TRUTH) == whole.result
