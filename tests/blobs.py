"""A model of any number of classes, and streams for it. Tests and benchmarks share them."""

import numpy as np


class Blobs:
    """A Gaussian cloud for each class in each view, and a model that picks the nearest centre.

    View 2 copies view 1 in a share ``1 - independence`` of the rows. ``names[k]`` is what the model
    calls cloud k. With ``match``, both views also hold a shortcut, which the model then relies on.
    """

    def __init__(self, n_classes, gap=6.0, *, independence=1, names=None, match=None):
        self.classes, self.independence, self.match = tuple(range(n_classes)), independence, match
        self.centres = np.eye(n_classes, n_classes + 2) * gap / np.sqrt(2)
        self.names = np.array(self.classes if names is None else names)

    def sample(self, n, seed):
        generator = np.random.default_rng(seed)
        y = generator.integers(len(self.names), size=n)
        X1, X2 = self.centres[y] + generator.standard_normal((2, n, self.centres.shape[1]))
        X2 = np.where(generator.random((n, 1)) < self.independence, X2, X1)
        if self.match:
            other = (y + generator.integers(1, len(self.names), size=n)) % len(self.names)
            hint = np.where(generator.random(n) < self.match, y, other)
            X1, X2 = (np.c_[X, hint] for X in (X1, X2))
        return X1, X2, y

    def predict(self, X1, X2):
        X = X2 if X1 is None else X1
        X = X.toarray() if hasattr(X, "toarray") else X
        return self.names[X[:, -1].astype(int) if self.match else (X @ self.centres.T).argmax(1)]

    def error(self, n=200_000):
        X1, X2, y = self.sample(n, seed=2**40)
        return np.mean((self.predict(X1, None) != y) | (self.predict(None, X2) != y))
