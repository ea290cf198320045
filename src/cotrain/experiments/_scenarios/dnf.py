"""Formulas in disjunctive normal form."""

from cotrain import learners
from cotrain.experiments._scenarios._boolean import boolean

SCENARIO = boolean(
    "an OR of few terms, on a skewed cube",
    "dnf",
    size=2,
    elimination=(
        "learn it as a CNF, by dropping clauses",
        lambda trial: learners.KTermDNF(trial["size"]),
    ),
)
