"""The claims of the co-training paper's Appendix B, on a line of 120 points."""

import numpy as np
import pytest

from cotrain import learners

K, LINE = 3, np.arange(120.0)


def hull(labelled, target):
    learner = learners.Intervals("hull")
    for point in labelled:
        learner.update(LINE[point], target[point])
    return learner


def cases(n_labelled):
    """Yield a target of three intervals, and the points that each view has had labelled."""
    for seed in range(12):
        generator = np.random.default_rng(seed)
        edges = np.sort(generator.choice(np.arange(1, 120), 2 * K, replace=False))
        target = np.where(edges.searchsorted(LINE, "right") % 2, 1, -1)
        yield target, generator.integers(120, size=(2, n_labelled(target))).tolist()


def pieces(target):
    return np.cumsum(np.diff(target, prepend=target[0]) != 0)


def test_claim_b1_a_fit_to_the_first_labels_is_far_from_both_constants():
    def rarer(target):
        return min((target > 0).mean(), (target < 0).mean())

    for target, (labelled, _) in cases(lambda target: round(8 * K / rarer(target))):
        least = hull(labelled, target).predict(LINE) > 0
        most = hull(labelled, -target).predict(LINE) < 0
        assert min(least.mean(), 1 - most.mean()) >= rarer(target) / 2


def test_claim_b2_intervals_end_at_labelled_positives_and_fit_the_labels():
    for target, (labelled, _) in cases(lambda _: 15):
        learner = hull(labelled, target)
        signs = learner.predict(LINE)
        ends = np.flatnonzero((signs > 0) & (np.convolve(signs > 0, [1, 1, 1], "same") < 3))
        assert set(ends) <= set(labelled)
        assert (signs[labelled] == target[labelled]).all()
        assert len(learner.intervals) <= K


def test_claim_b3_a_negative_label_puts_its_whole_gap_right_for_good():
    for target, (labelled, _) in cases(lambda _: 15):
        for n in range(1, 16):
            gaps = [pieces(target)[point] for point in labelled[:n] if target[point] < 0]
            signs = hull(labelled[:n], target).predict(LINE)
            assert (signs[np.isin(pieces(target), gaps)] < 0).all()


@pytest.mark.parametrize("independence", [1, 0.1])
@pytest.mark.parametrize(("label", "step", "odds"), [(-1, 2 * K, 8), (1, 8 * K, 16)])
def test_claims_b4_and_b6_a_label_bought_often_cuts_the_error(label, step, odds, independence):
    n_checked = 0
    for target, (labelled, others) in cases(lambda _: 6):
        own = target == label
        wrong, other_wrong = (
            own & (hull(p, target).predict(LINE) != label) for p in (labelled, others)
        )
        fresh = independence * (1 - other_wrong.sum() / own.sum())
        asked = wrong * (fresh + (1 - independence) * ~other_wrong)
        helps = np.zeros(120, bool)
        for point in np.flatnonzero(asked):
            left = own & (hull([*labelled, point], target).predict(LINE) != label)
            untouched = label > 0 and pieces(target)[point] not in pieces(target)[labelled]
            helps[point] = left.sum() <= (1 - 1 / step) * wrong.sum() or untouched
        assert asked @ helps >= asked.sum() * independence / odds
        n_checked += asked.any()
    assert n_checked >= 2


def test_claim_b5_half_of_the_labels_at_an_end_halve_what_is_missed_there():
    target = np.where(LINE >= 20, 1, -1)
    left = [(hull([70, 119, x], target).predict(LINE) != target).sum() for x in range(20, 70)]
    assert np.mean(np.array(left) <= 50 / 2) >= 1 / 2
