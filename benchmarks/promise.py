"""Measure the check of the promise, and `bound_error`: ``python -m benchmarks.promise TABLE...``.

Every run is fed through ``learn``, so it knows nothing of its stream. The status is 1 if false
certificates or bounds exceed delta, if over 1% of the runs that keep their promise are refused, or
if the check's cost misses its target. With 200 seeds the first tables take some minutes each.
"""

import argparse
import itertools
import sys
import time
from functools import lru_cache, partial
from types import SimpleNamespace

import numpy as np

import cotrain
from benchmarks.splitting_labels import print_header, print_row
from cotrain import Reduction, SelfTaughtCoTraining, covers, learners, problems
from tests.blobs import Blobs
from tests.promise_streams import Stream, Words, is_false, run

DELTA = 0.05
TERMS = {"epsilon": 0.01, "independence": 1, "max_labels": 3000, "max_draws": 300_000}

HALFSPACES = {
    "Self-taught": SelfTaughtCoTraining,
    "Centre": partial(Reduction, learners.AnalyticCenter()),
    "Perceptron": partial(Reduction, learners.Perceptron()),
    "Self-taught, 10% flipped": partial(SelfTaughtCoTraining, noise=0.1),
}
SHORTCUT = partial(Stream, shortcut=0.95)
LOW = {"independence": 0.1}
BROKEN = {
    "View 2 copies view 1 in 99% of rows": (partial(Stream, copied=0.99), {}),
    "View 2 is a copy; 0.1 promised": (partial(Stream, copied=1), LOW),
    "A shared feature is the label in 95% of rows": (SHORTCUT, {}),
    "The same; 0.1 promised": (SHORTCUT, LOW),
    "The same in 98%": (partial(Stream, shortcut=0.98), {}),
    "95%, with 64 dimensions": (partial(SHORTCUT, dim=64), {}),
    "95%, with 8 clusters": (partial(SHORTCUT, n_clusters=8), {}),
    "95%, with heavy tails": (partial(SHORTCUT, heavy_tails=True), {}),
    "95%, behind a harmless shared feature": (partial(SHORTCUT, n_harmless=1), {}),
    "Only a harmless shared feature": (partial(Stream, n_harmless=1), {}),
    "View 2 is view 1 blurred": (partial(Stream, blurred=0.9), {}),
}
HARDER = {
    "A shared feature unrelated to the label": (partial(Stream, shortcut=0.5), {}),
    "98%, with 64 dimensions": (partial(Stream, dim=64, shortcut=0.98), {}),
    "98%, spread over all columns": (partial(Stream, shortcut=0.98, rotated=True), {}),
    "98%, behind 5 harmless ones": (partial(Stream, shortcut=0.98, n_harmless=5), {}),
    "98%, with a 10% class": (partial(Stream, shortcut=0.98, positive_rate=0.1), {}),
    "98.7%, just beyond epsilon": (partial(Stream, shortcut=0.987), {}),
    "99.7%, at epsilon 0.001": (partial(Stream, shortcut=0.997), {"epsilon": 1e-3}),
    "80%, at epsilon 0.1": (partial(Stream, shortcut=0.8), {"epsilon": 0.1}),
}
KNOWN_TO_FOOL = {"95%, and nothing else shows the label": (partial(SHORTCUT, blind=True), {})}


def others(independence):
    """List the other algorithms, each with a problem of this independence."""
    line = partial(problems.Intervals, 2, independence=independence)
    boolean = partial(problems.Boolean, independence=independence)
    return {
        "Intervals": (partial(Reduction, learners.Intervals()), line),
        "The paper's intervals": (partial(cotrain.IntervalCoTraining, 2, 0.3, epsilon=0.1), line),
        "Conjunctions": (partial(Reduction, learners.Conjunction()), partial(boolean, size=5)),
        "Decision lists": (
            partial(Reduction, learners.DecisionList()),
            partial(boolean, "decision-list", 40, 6),
        ),
        "Halving on boxes": (
            partial(cotrain.CoHalving, covers.Rectangles()),
            partial(problems.Rectangles, independence=independence),
        ),
        "Forster": (
            partial(cotrain.ForsterCoTraining, epsilon=0.1),
            partial(problems.HardHalfspaces, dim=4, independence=independence),
        ),
    }


def runs(cases):
    """For each (make, stream, terms), list every seed's result and whether it is false."""
    outcomes = [[] for _ in cases]
    is_slow = any(getattr(stream, "func", stream) is Words for _, stream, _ in cases)
    for seed in range(OPTIONS.seeds // 10 if is_slow else OPTIONS.seeds):
        # Drawing takes most of the time, so cases on one stream share its rows.
        streams = {
            stream: SimpleNamespace(sample=lru_cache(32)(stream(seed=seed).sample))
            for stream in {stream for _, stream, _ in cases}
        }
        for found, (make, stream, terms) in zip(outcomes, cases, strict=True):
            terms = TERMS | getattr(make, "keywords", {}) | terms
            model = make(**terms, check_promise=not OPTIONS.trusting)
            found.append((run(model, streams[stream], seed), is_false(model, streams[stream])))
    return outcomes


def count(outcomes, *reasons):
    return sum(result.stop_reason in reasons for result, _ in outcomes)


def print_outcomes(name, cases, misses):
    """Print the false certificates, the true ones, and the runs that the check stopped."""
    cells = []
    for outcomes in runs(cases):
        n_false = sum(false for _, false in outcomes)
        if n_false > DELTA * len(outcomes) and name not in KNOWN_TO_FOOL:
            misses.append(f"{name}: {n_false} false certificates")
        n_true, n_refused = (
            count(outcomes, "certified") - n_false,
            count(outcomes, "promise_broken"),
        )
        cells.append(f"{n_false} / {n_true} / {n_refused}")
    print_row(name, *cells)


def print_halfspaces(streams, misses):
    print_header("False / true / refused", *HALFSPACES)
    for name, (stream, terms) in streams.items():
        if OPTIONS.only in name:
            # Without a margin the perceptron never ends, and so could never be fooled.
            shaped = {"Perceptron": partial(stream, margin=0.3)}
            cases = [(make, shaped.get(key, stream), terms) for key, make in HALFSPACES.items()]
            print_outcomes(name, cases, misses)


def print_copies(misses):
    print_header("On copied views", "False / true / refused")
    cases = others(0) | {
        "Perceptron, sparse words (a tenth of the seeds)": (
            HALFSPACES["Perceptron"],
            partial(Words, match=0.95),
        )
    }
    for name, (make, stream) in cases.items():
        if OPTIONS.only in name:
            print_outcomes(name, [(make, stream, {})], misses)


def print_kept(misses):
    self_taught, centre, perceptron, noisy = HALFSPACES.values()
    copies = partial(Stream, copied=0.7)
    cases = {
        "Self-taught": (self_taught, Stream, {}),
        "Self-taught, 10% flipped": (noisy, Stream, {}),
        "Self-taught, independence 0.3": (self_taught, copies, {"independence": 0.3}),
        "The same at epsilon 0.1": (self_taught, copies, {"independence": 0.3, "epsilon": 0.1}),
        "Centre, heavy tails": (centre, partial(Stream, heavy_tails=True), {}),
        "Centre, a 5% class": (centre, partial(Stream, positive_rate=0.05), {}),
        "Centre, independence 0.1": (centre, partial(Stream, dim=4, copied=0.9), LOW),
        "Perceptron, 8 clusters": (perceptron, partial(Stream, n_clusters=8, margin=0.3), {}),
        "Perceptron, sparse words (a tenth of the seeds)": (perceptron, Words, {}),
    }
    for name, case in others(0.5).items():
        cases[f"{name}, independence 0.5"] = *case, {"independence": 0.5}
    print_header("Promise kept", "Certified", "Refused", "False", "Labels", "Of them the check's")
    n_refused = n_runs = 0
    for name, (make, stream, terms) in cases.items():
        if OPTIONS.only in name:
            (outcomes,) = runs([(make, stream, terms | {"max_draws": None})])
            reasons = [[record.reason for record in result.history] for result, _ in outcomes]
            counts = count(outcomes, "certified"), count(outcomes, "promise_broken")
            labels = np.median([[len(each), each.count("promise")] for each in reasons], axis=0)
            print_row(
                name, *counts, sum(false for _, false in outcomes), *map("{:g}".format, labels)
            )
            n_refused, n_runs = n_refused + counts[1], n_runs + len(outcomes)
    if n_refused > 0.01 * n_runs:
        misses.append(f"{n_refused} of {n_runs} runs that kept their promise were refused")


def print_cost(misses):
    """Run with and without the check, and time what follows the last label of the test."""
    labels, rows, seconds = [], [], []
    for seed in range(min(OPTIONS.seeds, 41)):
        problem, terms = problems.Halfspaces(32, seed=seed), {"epsilon": 1e-3, "independence": 1}
        trusted, model = (SelfTaughtCoTraining(**terms, check_promise=c) for c in (False, True))
        for block in itertools.count():
            data, n_before = problem.sample(20_000, seed=1000 * seed + block), model.result.n_draws
            if trusted.learn(*data).done:
                break
            model.learn(*data)
        last = trusted.result.n_draws - n_before - 1
        model.learn(*(part[:last] for part in data))
        more = problem.sample(20_000, seed=1000 * seed + block + 1)
        data = [np.concatenate(parts) for parts in zip(data, more, strict=True)]
        start = time.thread_time()
        result = model.learn(*data, start=last)
        seconds.append(time.thread_time() - start)
        labels.append([trusted.result.n_labels, result.n_labels])
        rows.append(result.n_draws - trusted.result.n_draws)
    before, after = np.median(labels, axis=0)
    print_header("Labels without the check", "With it", "Its rows", "Its time")
    print_row(before, after, f"{np.median(rows):,.0f}", f"{1000 * np.median(seconds):.1f} ms")
    if after > 17 or np.median(seconds) > 0.01:
        misses.append("the check costs more than 17 labels in all, or 10 ms")


def print_bounds(misses):
    cases = {
        f"{n_classes} classes, {name}": (
            Blobs(n_classes, **{"gap": 4 + n_classes / 4} | shape),
            promised,
        )
        for n_classes in (2, 4, 10)
        for name, shape, promised in [
            ("independent", {}, 1),
            ("independence 0.3", {"independence": 0.3}, 0.3),
            ("two swapped", {"names": [1, 0, *range(2, n_classes)]}, 1),
            ("two merged", {"names": [1, 1, *range(2, n_classes)]}, 1),
            ("views copied", {"independence": 0}, 1),
            ("a shared 95% feature", {"match": 0.95}, 1),
        ]
    }
    print_header("Model", "True error", "Bounds given", "False", "Median bound", "Labels")
    for name, (model, promised) in cases.items():
        samples = (model.sample(10_000, seed) for seed in range(OPTIONS.seeds))
        bounds = [cotrain.bound_error(model, *data, independence=promised) for data in samples]
        error, values = model.error(), np.array([bound.error_at_most for bound in bounds])
        labels, n_false = np.median([bound.n_labels for bound in bounds]), (values < error).sum()
        cells = f"{error:.3f}", (values < 1).sum(), n_false, f"{np.median(values):.3g}", labels
        print_row(name, *cells)
        if n_false > DELTA * len(bounds):
            misses.append(f"{name}: {n_false} false bounds")


TABLES = {
    "broken": partial(print_halfspaces, BROKEN),
    "harder": partial(print_halfspaces, HARDER | KNOWN_TO_FOOL),
    "copies": print_copies,
    "kept": print_kept,
    "cost": print_cost,
    "bounds": print_bounds,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    parser.add_argument("--trusting", action="store_true", help="leave the check out, to compare")
    OPTIONS, misses = parser.parse_args(), []
    for table in OPTIONS.tables:
        TABLES[table](misses)
    sys.exit("\n".join(misses) or 0)
