"""Twenty-one reference values, found by enumeration apart from this library, hold exactly."""

import json
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from cotrain import splitting
from tests.splitting.brute_force import row, variables

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def table_of(given, **options):
    match given["model"]:
        case "monotone":
            return splitting.monotone_disjunctions(given["n"])
        case "two_sided":
            return splitting.two_sided_disjunctions(
                given["n"], given["k"], include_empty=given["include_empty"], **options
            )
        case "two_view_words":
            words = splitting.word_sets(given["words"])
            return splitting.view_pairs(words, words, given["points"])
    return splitting.HypothesisTable(given["table"])


def rows(edges):
    return [(row(g), row(h)) for g, h in edges]


def up_to_symmetry(labels):
    return [labels, 1 - labels, np.zeros_like(labels), np.ones_like(labels)]


def exact_index(table, given):
    bounds = splitting.splitting_index(table, given["eps"], given["tau"], time_limit=120)
    assert bounds.exact
    curve = splitting.split_curve(table, bounds.witness, epsilon=given["eps"])
    assert curve.rho_at(given["tau"]) == bounds.upper
    return bounds.upper


def lemma1(given):
    distance = table_of(given).distance(row(given["g"]), row(given["h"]))
    assert splitting.monotone_distance(given["g"], given["h"]) == distance
    return distance


def lemma2(given):
    table, g, h = table_of(given), row(given["g"]), row(given["h"])
    positive = 2 ** given["k"] - 1
    return {
        "support_size": table.n_points,
        "distance": table.distance(g, h),
        "unlabeled_error_g": table.unlabeled_error(g),
        "g_to_cplus": table.distance(g, positive),
        "g_to_cminus": table.distance(g, table.n_hypotheses - 1 - positive),
    }


def theorem1_edges(given):
    edges, claim = splitting.theorem1_edges(given["n"]), splitting.theorem1_claim(given["n"])
    assert sorted(map(tuple, edges.tolist())) == sorted(rows(given["edges"]))
    assert claim == splitting.Splittability(*(Fraction(given[k]) for k in ("rho", "eps", "tau")))
    curve = splitting.split_curve(table_of(given), edges, epsilon=claim.epsilon)
    return {
        "edges": len(edges),
        "edges_longer_than_eps": curve.n_edges,
        "split_mass_at_rho": curve.tau_at(claim.rho),
        "rho_at_tau": curve.rho_at(claim.tau),
    }


def class_index(given):
    return exact_index(table_of(given), given)


def witnessed_index(given):
    # Minimisers are not unique, so the listed witness is measured rather than compared.
    case = next(case for case in CASES.values() if case["input"] == given)
    witness, index = case["expected"]["witness"], class_index(given)
    curve = splitting.split_curve(table_of(given), rows(witness), epsilon=given["eps"])
    assert curve.rho_at(given["tau"]) == index
    return {"index": index, "witness": witness}


def binary_vs_three_valued(given):
    return {
        name: splitting.split_curve(
            table_of(given, three_valued=three_valued), rows(given["edges"]), epsilon=given["eps"]
        ).rho_at(given["tau"])
        for name, three_valued in [("monotone_outputs", False), ("two_sided_outputs", True)]
    }


def faithfulness(given):
    table = table_of(given)
    labels = table.outputs[2 ** given["k"] - 1]
    nearest = table.outputs[[0, 2 ** given["k"] - 1, -(2 ** given["k"]), -1]]
    return {
        "alpha_target": table.faithfulness(labels),
        "alpha_nearest": table.faithfulness(nearest),
    }


def locality_counterexample(given):
    table, g, h = table_of(given), row(given["g"]), row(given["h"])
    return [table.unlabeled_error(g), table.unlabeled_error(h), table.shared_error(g, h)]


def locality_by_cut(given):
    table, support = table_of(given), splitting.TwoSidedSupport(given["n"], given["k"])
    return table.locality(support.cuts(variables(h)) for h in range(table.n_hypotheses))


def commonality(given):
    X = np.array([[v in example for v in range(given["n"])] for example in given["sample"]])
    learner = splitting.CommonalityLearner(X, epsilon=0.1)
    result = learner.learn(X[:, given["target"]].any(axis=1))
    components = [np.flatnonzero(learner.components == c).tolist() for c in set(learner.components)]
    return {
        "components": sorted(components),
        "compatible_hypotheses": 2 ** len(components),
        "labels": result.n_labels,
        "output": list(learner.hypothesis),
    }


def theorem4_bound(given):
    proved, printed = (
        splitting.theorem4_bound(
            faithfulness=given["alpha"],
            locality=given["beta"],
            n_groups=given["k"],
            share=given["p"],
            epsilon=given["eps"],
            as_printed=as_printed,
        )
        for as_printed in (False, True)
    )
    assert proved.tau == printed.tau
    return {"rho_printed": printed.rho, "rho_proved": proved.rho, "tau": proved.tau}


def proposition1_counterexample(given):
    table = table_of(given)
    assert class_index(given) < Fraction(given["rho"])
    successes = []
    for target in range(table.n_hypotheses):
        chance = Fraction(0)
        for draws in product(range(table.n_points), repeat=2):
            guess = table.outputs[target, 0] if 0 in draws else int(draws[0] != 1)
            if table.distance(guess, target) <= Fraction(given["eps"]) / 2:
                chance += table.weights[draws[0]] * table.weights[draws[1]]
        successes.append(chance)
    return successes


def cotraining(given):
    table, n_sets = table_of(given), 2 ** given["words"]
    first, second = map(row, given["target"])
    target = first * n_sets + second
    star = [(target, (first ^ 2**word) * n_sets + second) for word in range(given["words"])]
    curve = splitting.split_curve(table, star, epsilon=given["eps"])
    compatible = table.take(table.compatible())
    found = {
        "compatible_hypotheses": compatible.n_hypotheses,
        "alpha_nearest": table.faithfulness(up_to_symmetry(table.outputs[target])),
        "star_rho_at_tau": curve.rho_at(given["tau"]),
    }
    if any(a != b for a, b in given["points"]):
        found["index_of_compatible_class"] = exact_index(compatible, given)
    return found


SOLVERS = {
    "lemma1": lemma1,
    "lemma2_with_empty": lemma2,
    "lemma2_without_empty": lemma2,
    "theorem1_edges_n4": theorem1_edges,
    "theorem1_edges_n6": theorem1_edges,
    "theorem1_counterexample": witnessed_index,
    "theorem2_index": witnessed_index,
    "index_thresholds": class_index,
    "index_singletons": class_index,
    "index_intervals": class_index,
    "index_zero": class_index,
    "binary_vs_three_valued": binary_vs_three_valued,
    "faithfulness": faithfulness,
    "locality_counterexample": locality_counterexample,
    "locality_by_cut": locality_by_cut,
    "commonality": commonality,
    "theorem4_bound": theorem4_bound,
    "proposition1_counterexample": proposition1_counterexample,
    "cotraining_independent": cotraining,
    "cotraining_half": cotraining,
    "cotraining_copy": cotraining,
}


@pytest.mark.parametrize("name", CASES)
def test_reference_case_holds_exactly(name):
    found = SOLVERS[name](CASES[name]["input"])
    assert json.loads(json.dumps(found, default=str)) == CASES[name]["expected"]
