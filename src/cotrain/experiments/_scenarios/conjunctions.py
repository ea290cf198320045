"""Conjunctions of literals."""

from cotrain import learners
from cotrain.experiments._scenarios._boolean import boolean

SCENARIO = boolean(
    "an AND of literals, on a skewed cube",
    "conjunction",
    size=3,
    elimination=(
        "drop the literals that a positive row refutes",
        lambda trial: learners.Conjunction(),
    ),
)
