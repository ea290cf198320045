"""Reduce a sweep's records to a row for each setting."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cotrain.experiments._exponents import fit_exponent
from cotrain.experiments._records import OUTCOMES, UNFINISHED, Record, is_run_name

#: A row of the summary, and its runs.
Group: TypeAlias = tuple[Record, list[Record]]

_QUANTILES = {"q10": 0.1, "median": 0.5, "q90": 0.9}
_MEASURES = {"labels": "n_labels", "draws": "n_draws", "error": "error"}
_FIGURES = (
    "n_runs",
    "stop_reasons",
    *(f"{measure}_{quantile}" for measure in _MEASURES for quantile in _QUANTILES),
    "free_steps_median",
    "success_rate",
    "labels_to_succeed",
    "failure_rate",
    "miss_rate",
    "exponent_of",
    *(f"{cost}_exponent{end}" for cost in ("labels", "draws") for end in ("", "_low", "_high")),
)
#: The parameters that make a problem harder as they shrink. Exponents are of their reciprocals.
_INVERTED = "epsilon", "delta", "independence", "true_independence", "margin", "positive_rate"
#: The stops that a method, or its oracle, chose. Any other was forced on it.
_CHOSEN_STOPS = frozenset({"certified", "oracle", "converged", "pool_exhausted"})


def summarize(records: Any, *, against: str | None = None) -> list[Record]:
    """Gather the runs that differ only in their seed, and fit how their costs grow.

    Parameters
    ----------
    records : list of dict, or pandas.DataFrame
        From `sweep`, or read from its file.
    against : str, optional
        The parameter that the exponents are of. By default epsilon if it varies, and otherwise
        the first number that does.

    Returns
    -------
    list of dict
        For each setting: its parameters, and these. Runs that raised or ran out of time count in
        the first three lines only.

        - ``n_runs``, and ``stop_reasons``, a count of each.
        - ``success_rate``: the share of runs that came to a stop of their own, or an oracle's, with
          an error within epsilon. One that ended on a budget or as not realizable did not.
        - ``labels_to_succeed``: the median labels, with any other run counted as endless. It is
          None unless most runs succeeded. Compare methods by this.
        - ``labels_median``, ``labels_q10`` and ``labels_q90``: what was spent, successfully or
          not. The like for ``draws`` and ``error``, and ``free_steps_median``.
        - ``failure_rate``: the share that certified an error above epsilon, which delta bounds.
        - ``miss_rate``: the share that ended above epsilon for any reason.
        - ``labels_exponent``: the p in labels ~ x^p, shared by the settings that differ only in
          ``against``. ``exponent_of`` names x, such as ``"dim"`` or ``"1/epsilon"``.
          ``labels_exponent_low`` and ``labels_exponent_high`` are its 95% confidence interval,
          which needs two seeds. The like for ``draws``. A setting in which a run was cut short, or
          most runs missed, is left out of the fit and has None.

    Notes
    -----
    An exponent is the slope of the least-squares line through the mean logarithms of the costs.
    Its interval is Student's, from the jackknife over seeds. It covers the luck of the seeds, and
    does not say that the costs follow a power, or go on so outside the range.

    Examples
    --------
    >>> from cotrain.experiments import summarize, sweep
    >>> (row,) = summarize(sweep("halfspaces", "reflection", dim=8, seeds=5))
    >>> row["stop_reasons"], row["failure_rate"], row["labels_q10"] <= row["labels_median"]
    ({'certified': 5}, 0.0, True)
    >>> row, _ = summarize(sweep("halfspaces", "passive", dim=4, epsilon=[0.1, 0.003]))
    >>> row["exponent_of"], row["labels_exponent_low"] < 1 < row["labels_exponent_high"]
    ('1/epsilon', True)
    """
    groups = grouped(records)
    rows = [row for row, _ in groups]
    if against is None:
        against = likeliest_axis(rows)
    elif not any(type(row.get(against)) in (int, float) for row in rows) or against in _FIGURES:
        raise ValueError(f"against must name a numeric parameter of the records, got {against!r}")
    if against is not None:
        for line in lines(groups, against).values():
            add_exponents(line, against)
    return rows


def likeliest_axis(rows: Sequence[Record]) -> str | None:
    """Name the parameter that a reader would plot the costs against, if a number varies."""
    names = varying(rows) if rows else []
    numeric = [name for name in names if any(type(row[name]) in (int, float) for row in rows)]
    return "epsilon" if "epsilon" in numeric else next(iter(numeric), None)


def lines(groups: Sequence[Group], against: str) -> dict[str, list[Group]]:
    """Gather the settings that differ only in one numeric parameter, under a name for each line."""
    groups = [(row, runs) for row, runs in groups if isinstance(row.get(against), int | float)]
    others = [n for n in varying([row for row, _ in groups]) if n not in (against, "learner")]
    if against.startswith("true_") and all(r[against] == r.get(against[5:]) for r, _ in groups):
        others = [name for name in others if name != against[5:]]
    found: dict[str, list[Group]] = {}
    for row, runs in groups:
        terms = [f"{name} {plain(row[name])}" for name in others if row[name] is not None]
        found.setdefault(", ".join([str(row["learner"]), *terms]), []).append((row, runs))
    return found


def add_exponents(line: Sequence[Group], against: str) -> None:
    """Fit the growth of the costs along a line, and write it in the rows that it is fitted to."""
    # A run that was cut short would hide growth.
    line = [
        (row, runs)
        for row, runs in line
        if row[against] > 0 and row["labels_to_succeed"] is not None
        if _CHOSEN_STOPS.issuperset(row["stop_reasons"])
    ]
    if len({row[against] for row, _ in line}) < 2:
        return
    runs = [run for _, each in line for run in each]
    x = [hardness(against, run[against]) for run in runs]
    seeds = [run.get("seed", place) for _, each in line for place, run in enumerate(each)]
    figures: Record = {"exponent_of": f"1/{against}" if against in _INVERTED else against}
    for cost in "labels", "draws":
        exponent = fit_exponent(x, [run[f"n_{cost}"] for run in runs], seeds)
        figures.update(
            zip((f"{cost}_exponent{e}" for e in ("", "_low", "_high")), exponent, strict=True)
        )
    for row, _ in line:
        row.update(figures)


def hardness(name: str, value: float) -> float:
    """Return the x that an exponent is of, at this value of a parameter."""
    return 1 / value if name in _INVERTED else value


def describe_exponent(row: Record, cost: str = "labels") -> str:
    """Write a row's fitted growth, as in ``dim^0.98 (0.91 to 1.05)``."""
    value, low, high = (row[f"{cost}_exponent{end}"] for end in ("", "_low", "_high"))
    base = row["exponent_of"].replace("_", " ")
    power = f"({base})^{value:z.2f}" if base.startswith("1/") else f"{base}^{value:z.2f}"
    return power if low is None else f"{power} ({low:z.2f} to {high:z.2f})"


def plain(value: Any) -> str:
    """Write a parameter's value briefly."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def grouped(records: Any) -> list[Group]:
    """Return each row of the summary with its runs."""
    records = _as_records(records)
    names = [*dict.fromkeys(name for record in records for name in record)]
    names = [name for name in names if name not in ("seed", "run", *OUTCOMES)]
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record.get(name) for name in names), []).append(record)
    return [
        (dict(zip(names, key, strict=True)) | _figures(runs), runs) for key, runs in groups.items()
    ]


def succeeded(run: Record) -> bool:
    return bool(run["stop_reason"] in _CHOSEN_STOPS and run["error"] <= run["epsilon"])


def cost_of_success(runs: Sequence[Record], column: str, level: float) -> float:
    """Return a quantile of a cost. A run that failed counts as endless, however soon it ended."""
    costs = sorted(run[column] if succeeded(run) else math.inf for run in runs)
    below, share = divmod(level * (len(costs) - 1), 1)
    low, high = costs[int(below)], costs[int(below) + (share > 0)]
    return float(high if high == math.inf else low + share * (high - low))


def parameters(row: Record) -> Record:
    """Return a summary's row without its figures."""
    return {name: value for name, value in row.items() if name not in _FIGURES}


def varying(rows: Sequence[Record]) -> list[str]:
    """Name the parameters that tell a summary's rows apart. One that does not apply is no value."""
    names = [*parameters(rows[0])]
    for stated in "independence", "noise":
        if all(row.get(f"true_{stated}") in (None, row.get(stated)) for row in rows):
            names = [name for name in names if name != f"true_{stated}"]
    return [name for name in names if _varies(name, rows)]


def _varies(name: str, rows: Sequence[Record]) -> bool:
    if name == "code_digest":  # it matters only where the same names stand for different code
        names = [{v for v in parameters(row).values() if isinstance(v, str)} for row in rows]
        bare = (frozenset(each - {row[name]}) for each, row in zip(names, rows, strict=True))
        return len(set(bare)) < len(set(map(frozenset, names)))
    # Skipping ahead changes no distribution, so it need not tell different learners apart.
    if name != "skip_ahead" and len({row[name] for row in rows} - {None}) > 1:
        return True
    # A blank beside a value matters only for one and the same learner, as with a budget or none.
    return len({(row["learner"], row[name]) for row in rows}) > len({r["learner"] for r in rows})


def _figures(runs: Sequence[Record]) -> Record:
    reasons = Counter(run["stop_reason"] for run in runs)
    figures: Record = dict.fromkeys(_FIGURES)
    figures.update(n_runs=len(runs), stop_reasons=dict(reasons.most_common()))
    labels = cost_of_success(runs, "n_labels", 0.5)
    figures["success_rate"] = sum(map(succeeded, runs)) / len(runs)
    figures["labels_to_succeed"] = labels if labels < math.inf else None
    if steps := [run["n_free_steps"] for run in runs if run.get("n_free_steps") is not None]:
        figures["free_steps_median"] = float(np.median(steps))
    if ended := [run for run in runs if run["stop_reason"] not in UNFINISHED]:
        for measure, column in _MEASURES.items():
            values = np.array([run[column] for run in ended], float)
            for quantile, level in _QUANTILES.items():
                figures[f"{measure}_{quantile}"] = float(np.quantile(values, level))
        missed = [run["stop_reason"] for run in ended if run["error"] > run["epsilon"]]
        figures["failure_rate"] = missed.count("certified") / len(ended)
        figures["miss_rate"] = len(missed) / len(ended)
    return figures


def _as_records(records: Any) -> list[Record]:
    rows = records.to_dict("records") if hasattr(records, "to_dict") else records
    rows = list(rows) if isinstance(rows, Iterable) else [rows]
    needed = {"learner", "epsilon", "stop_reason", *_MEASURES.values()}
    if not all(isinstance(row, dict) and needed <= row.keys() for row in rows):
        raise TypeError(
            "records must be what sweep returns, or its file as pandas.read_csv reads it"
        )
    # pandas has NaN for a blank, and no NaN equals another.
    runs = [
        {name: None if isinstance(v, float) and math.isnan(v) else v for name, v in row.items()}
        for row in rows
        if "run" not in row or is_run_name(row["run"])  # else a note, or a line cut short
    ]
    if len({run.get("true_noise") is None for run in runs}) > 1:
        from cotrain._old_formats import sweeps

        sweeps.add_noise(runs)
    return runs
