"""Classes and functions of a user. The pickles and files in golden/version2/own name them."""

import numpy as np

import cotrain
from cotrain import learners
from cotrain.protocol import AnswerReport
from cotrain.storage import stored


class EveryRow(cotrain.Model):
    def __init__(self):
        super().__init__((-1, 1), max_labels=40)
        self.n_positive = 0

    def _advance(self, rows1, rows2):
        return 1, True

    def _on_answer(self, id, answer):
        self.n_positive += answer
        return AnswerReport("every")

    def _classify(self, rows1, rows2):
        return np.zeros(len(rows2 if rows1 is None else rows1), int)


class Noted(cotrain.Reduction):
    pass


class Plain:
    w = np.zeros(2)

    def predict(self, X):
        return np.where(X @ self.w > 0, 1, -1)

    def update(self, x, y):
        self.w = self.w + y * x


class Summing(learners.Learner):
    def _start(self, n_features, seed):
        self.total = np.zeros(n_features)

    def _decision_function(self, X):
        return X @ self.total

    def _partial_fit(self, X, y):
        self.total += y @ X


def never(learners, X1, X2):
    return np.zeros(len(X1), bool)


def first_is_positive(X):
    return X[:, 0] > 0


def second_is_positive(X):
    return X[:, 1] > 0


class Believing(learners.BayesianHalfspace):
    pass


class Centred(learners.AnalyticCenter):
    pass


@stored("OwnStoredBelief", note="note")
class StoredBelief(learners.BayesianHalfspace):
    note = "mine"


@stored("OwnStoredCentre", note="note")
class StoredCentre(learners.AnalyticCenter):
    note = "mine"


class OwnReview(cotrain.Review):
    pass
