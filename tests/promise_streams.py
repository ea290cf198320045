"""Streams that break a promise of independence, or keep it. Tests and benchmarks share them."""

import numpy as np
from scipy import sparse

from cotrain.kernels import _dispatch


def run(model, problem, seed, n_rows=4096):
    """Feed a model as a user would, with as many labels flipped as it expects."""
    generator = np.random.default_rng([seed, 3])
    while not model.result.done:
        X1, X2, y = problem.sample(n_rows, seed=int(generator.integers(2**62)))
        model.learn(X1, X2, np.where(generator.random(n_rows) < model.noise, -y, y))
    return model.result


def is_false(model, problem):
    """Say whether a model holds a certificate, and is wrong on more than epsilon of fresh rows."""
    if model.result.stop_reason != "certified":
        return False
    X1, X2, y = problem.sample(round(80 / model.epsilon), seed=2**62)
    wrong = model.predict(X1, None) != y
    if model.result.symmetry is None:  # Forster's certificate is about view 1 alone
        wrong |= model.predict(None, X2) != y
    return bool(wrong.mean() > model.epsilon)


class Stream:
    """Two Gaussian views that a halfspace labels, and the ways in which they may depend.

    ``copied`` is the share of rows in which view 2 is view 1, and ``blurred`` their correlation in
    all rows. ``shortcut`` adds to both a large feature whose sign is the label in that share of the
    rows, and ``n_harmless`` so many that say nothing of it. The other options shape the features.
    """

    def __init__(self, seed, dim=16, *, copied=0, blurred=0, shortcut=0, n_harmless=0, **shape):
        generator, self.width = np.random.default_rng([seed, 1]), dim - bool(shortcut) - n_harmless
        self.copied, self.blurred, self.shortcut = copied, blurred, shortcut
        self.n_harmless, self.shape = n_harmless, shape
        self.target = generator.normal(size=self.width)
        self.centres = generator.normal(size=(shape.get("n_clusters", 1), self.width))
        if shape.get("rotated"):
            self.mixing = np.linalg.qr(generator.normal(size=(dim, dim)))[0]

    def sample(self, n, seed):
        generator = np.random.default_rng(seed)
        y = np.where(generator.random(n) < self.shape.get("positive_rate", 0.5), 1, -1)
        X1, is_fresh = self.draw(generator, y), generator.random(n) >= self.copied
        if self.copied:
            X2 = X1.copy()
            X2[is_fresh] = self.draw(generator, y[is_fresh])
        else:
            X2 = self.draw(generator, y)
        if self.blurred:
            X2 = self.on_side(self.blurred * X1 + np.sqrt(1 - self.blurred**2) * X2, y)
        shared = [normal(generator, n, self.n_harmless)] if self.n_harmless else []
        views = [X1, *shared], [X2, *shared]
        if self.shortcut:
            signs = np.where(generator.random(n) < self.shortcut, y, -y)[:, None]
            for view in views:
                view.append(signs * (2 + np.abs(normal(generator, n, 1))))
        X1, X2 = (np.hstack(view) if len(view) > 1 else view[0] for view in views)
        return (X1 @ self.mixing, X2 @ self.mixing, y) if self.shape.get("rotated") else (X1, X2, y)

    def draw(self, generator, y):
        X = normal(generator, len(y), self.width)
        if len(self.centres) > 1:
            X += self.centres[generator.integers(len(self.centres), size=len(y))]
        if self.shape.get("heavy_tails"):
            X /= np.sqrt(generator.chisquare(3, (len(y), 1)) / 3)
        return X if self.shape.get("blind") else self.on_side(X, y)

    def on_side(self, X, y):
        """Mirror the rows that lie on the wrong side, and push all out by the margin."""
        normal = self.target / np.linalg.norm(self.target)
        X *= np.sign(X @ normal * y)[:, None]
        if margin := self.shape.get("margin"):
            X += margin * y[:, None] * normal
        return X


class Words:
    """Two sparse bags of words. One shared word says "positive", rightly in a share ``match``."""

    def __init__(self, seed, match=0.0, n_words=5000):
        self.match, self.n_words = match, n_words
        self.places = np.random.default_rng([seed, 1]).permutation(n_words)

    def sample(self, n, seed):
        generator = np.random.default_rng(seed)
        y = generator.choice([-1, 1], n)
        hint = np.where(generator.random(n) < self.match, y, -y)
        views = []
        for _ in range(2):
            topical = generator.integers(20, size=(n, 3)) + np.where(y > 0, 2, 22)[:, None]
            common = 42 + (generator.random((n, 6)) ** 4 * (self.n_words - 42)).astype(int)
            words = np.c_[hint > 0, topical, common]
            weights = np.ones(words.shape) * np.r_[4.0 * bool(self.match), np.ones(9)]
            parts = weights.ravel(), self.places[words].ravel(), np.arange(n + 1) * 10
            views.append(sparse.csr_array(parts, shape=(n, self.n_words)))
        return *views, y


def normal(generator, n_rows, width):
    rows, key = np.empty((n_rows, width)), generator.integers(2**64, size=3, dtype=np.uint64)
    _dispatch.build.sampling.fill_gaussian(key, 0, rows.ravel())  # NumPy's is five times slower
    return rows
