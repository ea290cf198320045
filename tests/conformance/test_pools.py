"""Whatever asks about a pool is saved and resumed at any point, on any layout of views."""

import copy
import pickle

import numpy as np
import pytest
from scipy import sparse

import cotrain

N_ROWS = 70
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=N_ROWS)
DENSE = 2 * np.eye(3, 5)[TRUTH] + RNG.normal(size=(N_ROWS, 5))
SPARSE = sparse.csr_matrix(RNG.random((N_ROWS, 60)) < 0.02 + 0.1 * np.eye(3).repeat(20, 1)[TRUTH])
LAYOUTS = {
    "dense": [DENSE],
    "sparse": [SPARSE.astype(np.float32)],
    "mixed": [SPARSE.astype(float), np.asfortranarray(DENSE, np.float32)],
}
KNOWN = np.where(np.arange(N_ROWS) < 9, TRUTH, None)


def pool(views):
    return cotrain.PoolCoTraining(views, [0, 1, 2], labels=KNOWN, blend=False)


def with_rows_from_outside(views):
    model = cotrain.PoolCoTraining(views, [0, 1, 2], hints=[X[:3] for X in views], blend=False)
    model.add_examples([X[3:9] for X in views], TRUTH[3:9])
    return model


def restarted(views):
    review = pool(views).review(0.2)
    review.tell(row := review.scan().id, TRUTH[row])
    return review.restart()


def of_drafts(views, **target):
    chances = (model := pool(views)).predict_proba().max(axis=1)
    return cotrain.Review(model.predict(), chances, 0.2, known=KNOWN, **target)


CASES = {
    "pool": pool,
    "pool with examples": with_rows_from_outside,
    "review": lambda views: pool(views).review(0.2),
    "review with examples": lambda views: with_rows_from_outside(views).review(0.1),
    "review for recall": lambda views: pool(views).review(find=2, recall=0.8),
    "restarted review": restarted,
    "review of drafts": of_drafts,
    "review of drafts for recall": lambda views: of_drafts(views, find=2, recall=0.8),
}


def saved_and_loaded(model, folder):
    model.save(folder / "model.cotrain")
    return cotrain.load(folder / "model.cotrain")


CLONES = saved_and_loaded, lambda m, _: pickle.loads(pickle.dumps(m)), lambda m, _: copy.deepcopy(m)


def outcome(model, folder=None):
    """Answer up to 45 questions and skip one. With a folder, go on from a copy now and then."""
    for turn in range(45):
        if (question := model.scan()) is None:
            break
        if folder and turn % 8 == 0:
            model = CLONES[turn % 3](model, folder)
            assert model.pending == (question,)
        model.skip(question.id) if turn == 3 else model.tell(question.id, TRUTH[question.id])
    model = saved_and_loaded(model, folder) if folder else model
    labels = model.labels if isinstance(model, cotrain.Review) else model.predict()
    return model.result, labels.tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", CASES)
def test_a_copy_made_at_any_point_goes_on_alike(case, layout, tmp_path):
    model = CASES[case](LAYOUTS[layout])
    resumed = outcome(saved_and_loaded(model, tmp_path), tmp_path)
    assert resumed == outcome(model)
    assert resumed[0].n_labels > 9


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_saved_predictor_gives_the_same_probabilities(layout, tmp_path):
    views = LAYOUTS[layout]
    predictor = cotrain.PoolCoTraining(views, [0, 1, 2], labels=TRUTH).predictor()
    loaded = saved_and_loaded(predictor, tmp_path)
    assert np.array_equal(loaded.predict_proba(views), predictor.predict_proba(views))
