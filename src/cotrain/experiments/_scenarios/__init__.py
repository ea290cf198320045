"""The problems that have a name, each with its options and its learners."""

from cotrain.experiments._scenario import Scenario
from cotrain.experiments._scenarios import discrete, halfspaces, intervals

CATALOGUE: dict[str, Scenario] = halfspaces.SCENARIOS | intervals.SCENARIOS | discrete.SCENARIOS
