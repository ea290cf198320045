import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cotrain
from cotrain import Review
from cotrain._old_formats.reviews import SavedReview
from cotrain.algorithms._finish.rule import check_rate
from tests.algorithms.finish import drafts


def asked(review):
    return [record.id for record in review.result.history]


def test_the_rates_are_the_known_ones():
    rates = [check_rate(level, 50, 0.05) for level in (0, 1, 5)]
    assert rates == pytest.approx([0.07399, 0.12972, 0.23109], abs=5e-6)
    first = [check_rate(0, max_wrong, 0.05) for max_wrong in (0, 1, 5, 10)]
    assert first == pytest.approx([0.968, 0.838, 0.471, 0.297], abs=5e-4)


def plain_review(draft, confidence, uniforms, max_wrong):
    """The rule as its definition reads, with a truth of 0 and nothing kept up to date."""
    n_rows, answered, position = len(draft), [], 0
    queue = sorted(range(n_rows), key=lambda row: confidence[row])
    first = check_rate(0, max_wrong, 0.04)
    for level in range(n_rows):
        rate = check_rate(level, max_wrong, 0.04)
        checks = [row for row in np.argsort(uniforms) if uniforms[row] <= rate]
        answered += [row for row in checks if row not in answered]
        slack = (max_wrong + 1) * math.sqrt(first / rate)
        while sum(draft[row] for row in set(checks) - set(queue[:position])) > level:
            recent = draft[queue[:position][-max(20, position // 2) :]]
            error_rate = (recent.sum() + 1) / (len(recent) + 1)
            if 2 * error_rate * (n_rows - position) * rate < (1 - rate) * slack:
                break
            answered += [] if queue[position] in answered else [queue[position]]
            position += 1
        else:
            return answered[: n_rows - max_wrong]
    raise AssertionError


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("epsilon", [0, 0.01, 0.04])
def test_the_questions_are_those_of_the_rule_written_plainly(epsilon, seed):
    draft, confidence = drafts.typical(300, seed)
    confidence = confidence.round(1) if seed % 2 else 1 - confidence
    review = Review(draft, confidence, epsilon, seed=seed)
    result = review.run(np.zeros(300, int))
    uniforms = review._rule.uniforms
    assert asked(review) == plain_review(draft, confidence, uniforms, result.max_wrong)


@pytest.mark.parametrize("trap", drafts.TRAPS)
def test_drafts_built_to_fool_it_break_the_promise_in_at_most_delta_of_the_runs(trap):
    assert drafts.broken_share(*trap(40, 4), 0.1, 0.2, 150) <= drafts.allowance(0.2, 150)


def test_good_confidences_save_answers_and_none_are_needed():
    draft, confidence = drafts.typical(4000)
    sure = [Review(draft, confidence, seed=seed).run(np.zeros(4000)).n_labels for seed in range(3)]
    blind = Review(draft).run(np.zeros(4000))
    assert np.mean(sure) < blind.n_labels / 2 < 2000
    assert blind.done


def test_batches_answered_in_any_order_reach_the_stop_of_single_questions():
    draft, confidence = drafts.typical(2000)
    single, batched = (Review(draft, confidence, 0.02) for _ in range(2))
    single.run(lambda question: 0)
    while batch := batched.ask(30):
        assert [question.id for question in batch] == sorted(question.index for question in batch)
        for question in reversed(batch):
            batched.tell(question.id, 0)
    assert set(asked(single)) <= set(asked(batched))
    assert batched.result.done
    assert batched.result.n_labels < 1.1 * single.result.n_labels


@pytest.mark.parametrize("seed", range(12))
def test_whatever_a_person_does_a_stop_has_its_evidence(seed):
    """Batches half answered, skips, corrections, rows that were not asked, and reloads."""
    rng = np.random.default_rng(seed)
    draft, confidence = drafts.typical(120, seed)
    review = Review(np.where(rng.random(120) < 0.02, None, draft), confidence, 0.1, classes=[0, 1])
    n_stops = 0
    while n_stops < 10:
        rows = [question.id for question in (*review.pending, *review.ask(int(rng.integers(1, 9))))]
        assert rows or review.result.done or review.result.n_skipped > 12
        for row in rng.permutation([*rows[: rng.integers(9)], rng.integers(120)]).tolist():
            review.skip(row) if (luck := rng.random()) < 0.05 else review.tell(row, int(luck < 0.1))
        if rng.random() < 0.2:
            review = pickle.loads(pickle.dumps(review))
        if review.result.done:
            n_stops, rule, is_open = n_stops + 1, review._rule, ~review.answered
            is_skipped = review.answered & np.equal(review.labels, None)
            left = 12 - is_skipped.sum()
            is_check = rule.uniforms <= check_rate(rule.level, left, 0.04)
            is_ahead = np.isin(np.arange(120), rule.queue.order[rule.queue.position :])
            n_wrong = (is_check & (is_skipped | is_ahead & (review.labels != review.draft))).sum()
            assert is_open.sum() <= left or (n_wrong <= rule.level and not is_open[is_check].any())
            assert None not in review.labels[is_open].tolist()


def test_open_batches_do_not_overlap_and_leave_out_what_may_stay():
    review = Review(["a"] * 100, epsilon=0.05)
    first, second = review.ask(60), review.ask(60)
    assert (len(first), len(second), len({*first, *second})) == (60, 35, 95)
    assert review.scan() is None
    assert not review.result.done


def test_a_row_without_a_draft_is_asked_about_and_one_without_a_confidence_comes_first():
    draft = ["a", None, "b", np.nan, "", pd.NA, "zebra", *["a"] * 93]
    review = Review(draft, [1.0] * 99 + [None], epsilon=0.99, classes=["a", "b"])
    assert review.labels[:4].tolist() == ["a", None, "b", None]
    assert review._rule.queue.order[5] == 99
    review.run(["b"] * 100)
    assert asked(review) == [1, 3, 4, 5, 6]


def test_an_answer_may_name_a_class_that_no_draft_has_unless_the_classes_were_given():
    review = Review(["a"] * 10)
    review.tell(3, "b")
    assert (review.classes, review.labels[3]) == (("a", "b"), "b")
    for refusing, label in (review, 1), (Review(["a"] * 10, classes=["a", "b"]), "c"):
        with pytest.raises(ValueError, match="unknown label"):
            refusing.tell(4, label)
        assert not refusing.answered[4]
        assert not refusing.pending


def test_a_skip_stays_blank_and_a_correction_costs_no_label():
    review = Review([1, 2, 3, 1], epsilon=0)
    review.tell(0, 2)
    review.tell(1, 2)
    review.tell(0, 3)
    review.skip(1)
    result = review.result
    assert review.labels.tolist() == [3, None, 3, 1]
    assert (result.n_labels, result.n_skipped, result.history[0].label) == (1, 1, 3)


def test_a_review_is_not_done_while_too_many_rows_are_blank():
    review = Review([0] * 100, epsilon=0.1)
    result = review.run([None] * 100)
    assert (result.done, result.guarantee, result.n_skipped) == (False, None, 100)
    assert "there are 100, and at most 10 may be" in str(result)
    for row in range(90):
        assert not review.result.done
        review.tell(row, 0)
    assert "includes the skipped rows, 10 of them" in review.result.guarantee


def test_an_array_is_no_answer():
    with pytest.raises((TypeError, ValueError), match="label"):
        Review(["a", "b"]).tell(0, np.array([1, 2]))


def test_only_a_finished_review_claims_anything():
    review = Review([0] * 100, epsilon=0.29)
    assert review.result.guarantee is None
    assert "nothing is guaranteed" in str(review.result)
    result = review.run([0] * 100)
    assert (result.stop_reason, result.max_wrong, result.n_rows) == ("certified", 29, 100)
    assert "at least 95%, at most 29 of the 100 rows" in str(result)
    assert "the person who answered" in str(result)
    assert pickle.loads(pickle.dumps(result)) == result
    assert {record.reason for record in result.history} == {"asked"}


@pytest.mark.parametrize("scale", [lambda c: c, lambda c: 100 * c, np.square])
def test_the_forecast_closes_in_on_the_answers_taken(scale):
    draft, confidence = drafts.typical(6000, seed=3)
    review, forecasts = Review(draft, scale(confidence), 0.02), []
    while batch := review.ask(20):
        forecasts.append(review.expected_labels)
        for question in batch:
            review.tell(question.id, 0)
    taken = review.result.n_labels
    assert taken / 2.5 < forecasts[0] < taken * 2.5
    assert taken / 1.5 < forecasts[len(forecasts) * 2 // 3] < taken * 1.5
    assert review.expected_labels == taken


@pytest.mark.parametrize(
    "wrap", [list, tuple, np.array, pd.Series, pd.DataFrame, pd.Categorical, pd.array]
)
def test_any_column_gives_the_same_review(wrap):
    draft, confidence = ["a", "b", "c", "a"] * 25, np.linspace(0, 1, 100).tolist()
    reviews = Review(draft, confidence, 0.1), Review(wrap(draft), wrap(confidence), 0.1)
    assert reviews[0].run(["a"] * 100) == reviews[1].run(["a"] * 100)
    assert reviews[0].labels.tolist() == reviews[1].labels.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draft": []}, "draft is empty"),
        ({"draft": "ab"}, "draft must be an array or a list"),
        ({"draft": [[1], [2]]}, "one label a row"),
        ({"confidence": [0.5]}, "each of the 2 drafts, got 1"),
        ({"confidence": ["high", "low"]}, "confidence must hold numbers"),
        ({"confidence": np.eye(2)}, "each row's largest"),
        ({"epsilon": 2}, "epsilon must lie"),
        ({"delta": 0}, "delta must lie"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"classes": ["1", "2"]}, "no draft is one of the classes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Review(**{"draft": [1, 2], **arguments})


def test_a_row_outside_the_table_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1, got 2"):
        Review([1, 2]).tell(2, 1)


def test_a_saved_review_goes_on_as_the_same_run_from_any_point(tmp_path):
    draft, confidence = drafts.typical(200)
    oracle = [None if row % 17 == 0 else 0 for row in range(200)]
    whole, resumed = (Review(draft, confidence, 0.04) for _ in range(2))
    whole.run(oracle)
    while question := next(iter(resumed.pending), None) or resumed.scan():
        if question.id % 20 == 0:
            resumed.save(tmp_path / "review.cotrain")
            resumed = cotrain.load(tmp_path / "review.cotrain")
        resumed = pickle.loads(pickle.dumps(resumed))
        resumed.skip(question.id) if oracle[question.id] is None else resumed.tell(question.id, 0)
    assert resumed.result == whole.result


def test_a_review_that_this_format_saved_goes_on_to_its_end():
    saved = cotrain.load(Path(__file__).with_name("samples") / "review.cotrain")
    assert isinstance(saved, SavedReview)
    result = saved.review.run([0] * 200)
    assert (result.done, result.n_skipped) == (True, 1)
    assert asked(saved.review)[39:44] == [66, 109, 27, 50, 169]


def test_a_rise_of_the_level_does_not_cost_another_large_batch():
    """With no later checks in a batch, most of these reviews would answer all that they can."""
    n_labels = []
    for rng in map(np.random.default_rng, range(16)):
        truth, confidence = rng.integers(3, size=800), rng.beta(5, 1.2, 800)
        draft = np.where(rng.random(800) < confidence, truth, (truth + 1) % 3)
        review = Review(draft, confidence, 0.05)
        while batch := review.ask(200):
            for question in batch:
                review.tell(question.id, truth[question.id])
        n_labels.append(review.result.n_labels)
    assert np.mean(n_labels) < 720
