"""Decision lists."""

from cotrain import learners
from cotrain.experiments._scenarios._boolean import boolean

SCENARIO = boolean(
    "a list of rules on one literal each, on a skewed cube",
    "decision-list",
    size=6,
    levels=("demote the rules that err", lambda trial: learners.DecisionList()),
)
