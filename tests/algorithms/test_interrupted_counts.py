"""Ctrl-C lands where a function begins or a built-in one returns. Nothing may count twice."""

import copy
import itertools
import sys

import numpy as np
import pytest
from scipy import sparse

from cotrain import IntervalCoTraining, Reduction, Review, SelfTaughtCoTraining, learners, problems

TERMS = {"epsilon": 0.05, "independence": 1}
NOISY = {**TERMS, "noise": 0.1, "max_labels": 500}


def interrupted_copies(model, call):
    """Make the call on copies of the model, with Ctrl-C at each such place in turn."""
    for place in itertools.count():
        trial, places, before = copy.deepcopy(model), itertools.count(), sys.getprofile()

        def interrupt(frame, event, argument, place=place, places=places):
            is_ours = frame.f_globals.get("__name__", "").startswith("cotrain")
            if is_ours and event in ("call", "c_return") and next(places) == place:
                raise KeyboardInterrupt

        try:
            sys.setprofile(interrupt)
            call(trial)
        except KeyboardInterrupt:
            pass
        else:
            assert place
            return
        finally:
            sys.setprofile(before)
        yield trial


@pytest.mark.parametrize(
    "model", [Reduction(learners.BayesianHalfspace(0.1), **NOISY), SelfTaughtCoTraining(**NOISY)]
)
def test_a_label_of_the_sign_test_never_counts_twice(model):
    X1, X2, y = problems.Halfspaces(dim=2).sample(20_000, seed=0)
    question = model.scan(X1, X2)
    while model.result.progress.phase != "sign":
        model.tell(question.id, y[question.index])
        question = model.scan(X1, X2, question.index + 1)

    def outcome(model):
        if model.pending:
            model.tell(question.id, y[question.index])
        return model.result.progress, len(getattr(model, "_held", ()))

    expected = outcome(copy.deepcopy(model))
    for trial in interrupted_copies(model, lambda each: each.tell(question.id, y[question.index])):
        assert outcome(trial) == expected


def assert_scans_alike(model, X1, X2):
    def outcome(model):
        if not model.pending:
            model.scan(X1, X2, model.result.n_draws)
        return model.pending, model.result.progress

    expected = outcome(copy.deepcopy(model))
    for trial in interrupted_copies(model, outcome):
        assert outcome(trial) == expected


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (Reduction(learners.Perceptron(), **TERMS), problems.Halfspaces(dim=3)),
        (SelfTaughtCoTraining(**TERMS), problems.Halfspaces(dim=3)),
        (IntervalCoTraining(1, minority_rate=0.4, **TERMS), problems.Intervals(1)),
    ],
)
def test_a_row_of_the_streak_never_counts_twice(model, problem):
    X1, X2, y = problem.sample(20_000, seed=0)
    while model.result.progress.phase not in ("streak", "window"):
        question = model.scan(X1, X2, model.result.n_draws)
        model.tell(question.id, y[question.index])
    assert_scans_alike(model, X1, X2)


def test_nor_does_a_row_before_one_that_a_rule_wants():
    X = np.array([[-1.0], [1], [1], [-1], [1], [9], [1]])
    model = Reduction(learners.Perceptron(), query_rule=lambda _, X1, X2: X1[:, 0] > 5, **TERMS)
    model.learn(X[:2], X[:2], [-1, 1])
    assert copy.deepcopy(model).scan(X, X, 2).index == 5
    assert_scans_alike(model, X, X)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_an_interrupted_answer_leaves_both_learners_as_they_were(convert):
    X1, X2, y = problems.Halfspaces(dim=3).sample(2000, seed=0)
    model = Reduction(learners.Perceptron(), learners.MarginPerceptron(), **TERMS)
    question = model.scan(convert(X1), convert(X2))
    while y[question.index] < 0:
        model.tell(question.id, -1)
        question = model.scan(convert(X1), convert(X2), question.index + 1)

    def state(model):
        return model.result, [learner.weights.tolist() for learner in model.learners]

    told = copy.deepcopy(model)
    told.tell(question.id, 1)
    assert state(told)[1] != state(model)[1]
    for trial in interrupted_copies(model, lambda each: each.tell(question.id, 1)):
        assert state(trial) == state(model if trial.pending else told)


@pytest.mark.parametrize("row", [0, 1], ids=["a correction", "a new answer"])
def test_an_interrupted_answer_is_in_all_of_a_reviews_books_or_in_none(row):
    review = Review([0, 1, 2] * 4, epsilon=0.1)
    review.tell(0, 1)
    review.ask(12)

    def books(review):
        return review.result, review.labels.tolist(), set(review.pending)

    told = copy.deepcopy(review)
    told.tell(row, 2)
    for trial in interrupted_copies(review, lambda trial: trial.tell(row, 2)):
        assert books(trial) in (books(review), books(told))
