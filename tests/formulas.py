"""Read the formulas that the library prints, with Python's own logic as the judge."""

import itertools
import re

import numpy as np


def cube(dim):
    return np.array(list(itertools.product([0, 1], repeat=dim)), np.uint8)


def evaluate(text, X):
    """Return -1 or +1 for each row."""
    code = re.sub(r"if (.*?) then (\w+), else", r"\2 if \1 else", text)
    code = compile(code.replace("[", "(").replace("]", ")"), "formula", "eval")
    constants = {"true": True, "false": False}
    rows = ({f"x{j}": value for j, value in enumerate(row)} for row in X.tolist())
    return np.array([1 if eval(code, constants, row) else -1 for row in rows])
