"""Small streams for the tests of the budgeted learner."""

import numpy as np
from scipy import sparse


def clusters(n_rows, seed=0, n_classes=3, width=12, spread=1.0, shares=None):
    """Dense views that are independent given the class. Every seed has the same centres."""
    centres = np.random.default_rng(99).normal(size=(2, n_classes, width))
    rng = np.random.default_rng(seed)
    y = rng.choice(n_classes, n_rows, p=shares)
    X1, X2 = centres[:, y] + spread * rng.normal(size=(2, n_rows, width))
    return X1, X2, y


def topics(n_rows, seed=0, n_classes=4, n_words=800, length=10):
    """Short texts, too sparse for a few labels alone: half of the words come from the topic."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    words = rng.integers(n_words, size=(2, n_rows, length))
    words = np.where(rng.random(words.shape) < 0.5, words - words % n_classes + y[:, None], words)
    ones, indptr = np.ones(n_rows * length), np.arange(n_rows + 1) * length
    X1, X2 = (sparse.csr_array((ones, w.ravel(), indptr), (n_rows, n_words)) for w in words)
    return X1, X2, y


def accuracy(model, X1, X2, y):
    return np.mean(model.predict(X1, X2) == y)


def ask_all(model, X1, X2):
    """Scan a whole chunk without answering, and return the questions."""
    questions, start = [], 0
    while question := model.scan(X1, X2, start):
        questions.append(question)
        start = question.index + 1
    return questions


def asked_ids(model):
    return [record.id for record in model.result.history]
