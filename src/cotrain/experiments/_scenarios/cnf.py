"""Formulas in conjunctive normal form."""

from cotrain import learners
from cotrain.experiments._scenarios._boolean import boolean

SCENARIO = boolean(
    "an AND of short clauses, on a skewed cube",
    "cnf",
    size=3,
    elimination=(
        "drop the clauses that a positive row refutes",
        lambda trial: learners.KCNF(trial["literals"]),
    ),
)
