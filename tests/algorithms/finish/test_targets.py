"""What a review trusts, its restarts, its recall target, and each class's share."""

import pickle
from itertools import product

import numpy as np
import pytest

from cotrain import PoolCoTraining, Review
from cotrain._data.labels import MISSING
from cotrain.algorithms._finish.queue import Drafts, Queue
from cotrain.algorithms._finish.rule import Terms
from tests.algorithms.finish import drafts


def clusters(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n_rows)
    return 5 * np.eye(2, 4)[truth] + rng.normal(size=(n_rows, 4)), truth


def test_a_pool_s_earlier_labels_are_checked_like_any_draft():
    X, truth = clusters()
    rough = np.where(np.arange(300) % 5, truth, 1 - truth)
    review = PoolCoTraining(
        [X], [0, 1], labels=np.where(np.arange(300) < 200, rough, None)
    ).review()
    assert np.array_equal(review.draft[:200], rough[:200])
    assert not review.answered.any()
    result = review.run(truth)
    assert np.count_nonzero(review.labels != truth) <= result.max_wrong == 6
    assert result.n_known == 0


def test_known_labels_are_never_asked_about_and_the_guarantee_names_them():
    for known in {0: "b", 1: "a"}, ["b", "a", *[None] * 48]:
        review = Review(["a"] * 50, epsilon=0, known=known)
        result = review.run(["a"] * 50)
        assert (review.labels[0], result.n_known) == ("b", 2)
        assert {record.id for record in result.history}.isdisjoint({0, 1})
        assert "on the 2 known labels being right" in result.guarantee


def test_the_shares_of_all_attempts_add_up_to_delta():
    shares = [Terms(delta=0.05).risk(attempt) for attempt in range(1, 10_001)]
    assert shares[:3] == pytest.approx([0.04, 0.005, 0.01 / 6])
    assert 0.05 - 2e-6 < sum(shares) < 0.05


def test_a_restart_keeps_the_answers_and_counts_only_an_attempt_that_took_one():
    review = Review([0] * 500, epsilon=0.1)
    assert review.restart().restart().result.attempt == 1
    review.tell(row := review.scan().id, 1)
    review = pickle.loads(pickle.dumps(review)).restart().restart()
    assert (review.result.attempt, review.result.n_labels, review.labels[row]) == (2, 1, 1)
    assert review.run([0] * 500).done
    result = review.restart(epsilon=0.05).result
    assert (result.attempt, result.n_labels, result.max_wrong, review.draft[row]) == (1, 0, 25, 1)


def test_a_pool_counts_its_unfinished_reviews():
    X, truth = clusters(100)
    model = PoolCoTraining([X], [0, 1], labels=np.where(np.arange(100) < 10, truth, None))
    for attempt in 1, 2:
        assert model.review(0.2).result.attempt == attempt
        review = model.review(0.2)
        review.tell(row := review.scan().id, truth[row])
        model = pickle.loads(pickle.dumps(model))
    assert model.review(0.2).restart().run(truth).attempt == 3
    assert model.review(0.2).result.attempt == 1


def test_a_skip_in_a_review_spares_the_model_s_earlier_label():
    X, truth = clusters(50)
    model = PoolCoTraining([X], [0, 1], labels=truth)
    model.review().skip(3)
    assert model.answers[3] == truth[3]


def test_mending_and_restarting_breaks_the_promise_within_delta():
    assert drafts.broken_share_of_restarts(60, 0.1, 0.2, 60) <= drafts.allowance(0.2, 60)


def test_the_near_copies_of_a_corrected_row_move_to_the_front_after_the_batch():
    near_copies = np.arange(100)
    near_copies[[50, 90]], near_copies[70] = 3, 4
    first = Drafts.rated(np.zeros(100, int), np.linspace(0, 1, 100), np.full(100, MISSING), None)
    queue = Queue(first, near_copies=near_copies)
    for row in range(20):
        queue.advance(int(row == 3))
    queue.reorder_if_due()
    assert queue.order[20:24].tolist() == [50, 90, 20, 21]


@pytest.mark.parametrize("n_hidden", [3, 12])
def test_a_recall_target_holds_when_members_hide_among_the_surest_rows(n_hidden):
    share = drafts.missed_share(100, 10, n_hidden, 0.8, 0.2, 100)
    assert share <= drafts.allowance(0.2, 100)


def test_a_pool_finds_a_rare_class_without_reading_the_table():
    rng = np.random.default_rng(0)
    truth = (np.arange(2000) % 20 == 0).astype(int)
    X = 4 * truth[:, None] * np.eye(1, 4) + rng.normal(size=(2000, 4))
    model = PoolCoTraining([X], [0, 1], labels=np.where(np.arange(2000) < 41, truth, None))
    review = model.review(find=1, recall=0.8)
    forecast, result = review.expected_labels, review.run(truth)
    assert 80 <= result.n_found == np.count_nonzero(review.labels == 1)
    assert result.max_wrong == result.n_found // 4
    assert forecast / 2 < result.n_labels < min(2 * forecast, 600)
    assert "answered 1 are at least 80%" in result.guarantee
    assert [share.label for share in result.by_class] == [1]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"find": "a"}, "go together"),
        ({"recall": 0.9}, "go together"),
        ({"find": "a", "recall": 0}, "recall must lie"),
        ({"find": "c", "recall": 0.9, "classes": ["a", "b"]}, "unknown label"),
        ({"known": ["a"]}, "each of the 2 drafts"),
    ],
)
def test_a_bad_target_is_named(target, message):
    with pytest.raises(ValueError, match=message):
        Review(["a", "b"], **target)


@pytest.mark.parametrize("seed", range(4))
def test_each_class_s_share_is_the_worst_of_all_tables_that_the_guarantee_allows(seed):
    draft = np.array([0] * 7 + [1] * 3 + [2])
    review = Review(draft, epsilon=0.3, delta=0.5, seed=seed)
    result, unseen = review.run(draft), np.flatnonzero(~review.answered)
    truths = np.tile(draft, (3 ** len(unseen), 1))
    truths[:, unseen] = list(product(range(3), repeat=len(unseen)))
    truths = truths[(truths != draft).sum(axis=1) <= result.max_wrong]
    for label, n_labelled, found, recall in result.by_class:
        sizes, hits = (
            (truths == label).sum(axis=1),
            (truths[:, draft == label] == label).sum(axis=1),
        )
        assert (n_labelled, found) == (np.count_nonzero(draft == label), hits.min())
        assert recall == pytest.approx((hits[sizes > 0] / sizes[sizes > 0]).min())


def test_a_class_of_which_nothing_is_guaranteed_is_named():
    result = Review(["ham"] * 500, classes=["ham", "spam"]).run(["ham"] * 500)
    assert "spam: nothing is guaranteed" in str(result)
    assert "at least 490 of the 500 with this label are right" in str(result)
