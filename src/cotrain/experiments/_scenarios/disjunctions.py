"""Disjunctions of literals."""

from cotrain import learners
from cotrain.experiments._scenarios._boolean import boolean

SCENARIO = boolean(
    "an OR of literals, on a skewed cube",
    "disjunction",
    size=3,
    elimination=(
        "drop the literals that a negative row refutes",
        lambda trial: learners.Disjunction(),
    ),
    winnow=("double the weights of literals, or drop them", lambda trial: learners.Winnow()),
)
