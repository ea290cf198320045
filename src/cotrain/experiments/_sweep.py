"""Run a grid of simulations, and keep a record of each."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

from cotrain._data.checks import as_count, as_flag, as_real
from cotrain._data.text import printable
from cotrain.experiments._choice import settings_for, the_problem
from cotrain.experiments._fingerprints import fingerprint, unedited
from cotrain.experiments._names import Named
from cotrain.experiments._records import OUTCOMES, UNFINISHED, Record, RecordsFile
from cotrain.experiments._setting import COMMON, MAX_RUNS, Setting, check_size
from cotrain.experiments._workers import PlannedRun, outcomes_of
from cotrain.storage._files import FilePath

MAX_JOBS = 1024
_MAX_FAULTS_SHOWN = 5
#: The releases whose records need `cotrain._old_formats.sweeps`.
_EARLIER_RELEASES = {"0.1.0", "0.2.0"}


def sweep(
    problem: Any,
    learner: Any = None,
    *,
    seeds: int | Iterable[int] = 10,
    out: FilePath | None = None,
    jobs: int = 1,
    client: Any = None,
    retry: bool = False,
    time_limit: float | None = None,
    progress: Callable[[int, int], object] | None = None,
    **parameters: Any,
) -> list[Record]:
    """Simulate every combination of learners, parameters and seeds.

    A record depends on its parameters and seed alone. A run that raises, or whose combination
    of values is invalid, is recorded with the stop reason ``"failed"`` and its ``exception``. The
    rest go on, and a warning at the end names the faults. A grid with no valid combination raises.

    Parameters
    ----------
    problem : str, problem, callable or dict
        A name that ``cotrain simulate --list`` shows; an object with ``sample(n, seed)``; or a
        class or function that makes one, whose own parameters may then be swept.
        ``{name: problem}`` sets the name in the records.
    learner : str, learner, model, callable, list or dict, optional
        Names that the problem offers, among them baselines such as ``"passive"``; learners; whole
        models, which keep their own terms; or classes or functions that make a learner or a model.
        ``{name: learner, ...}`` sets their names. By default, the problem's first. A function gets
        the parameters of the run that it names, or all of an algorithm's keywords as ``**terms``.
    seeds : int or iterable of int
        How many, counting from 0, or which. A seed fixes the target, the stream and the model.
    out : path, optional
        A CSV file that gets each record as its run ends. Runs already in it are not done again,
        unless your own code or data has changed since. Their old records then stay in the file,
        under another ``code_digest``. What a function reads from a file goes unnoticed.
    jobs : int
        Processes to run in; -1 is one for each core.
    client : distributed.Client, optional
        A Dask cluster to run on instead.
    retry : bool
        Do the runs in ``out`` that failed or ran out of time again.
    time_limit : float, optional
        Seconds for each run, after which it is recorded with the stop reason ``"time_limit"``. A
        sweep with a longer limit does it again. On Windows, on Dask and outside the main thread,
        a call of your own code that never returns cannot be stopped.
    progress : callable, optional
        Called with the number of runs done and their total, at the start and after each.
    **parameters
        A value or a list of values for any of ``epsilon`` (1e-3), ``delta`` (0.05),
        ``independence`` (1), ``true_independence`` (as promised), ``noise`` (0), ``true_noise``
        (as stated), ``max_labels``, ``max_draws``, ``skip_ahead``, ``check_promise``, and the
        options of the problem and the learners. ``student`` is the learner that the baselines
        teach. If a function of yours has a parameter called ``noise``, that name goes to your
        function and flips no labels; use ``true_noise`` to flip them.

    Returns
    -------
    list of dict
        A record for each run, in the order of the grid: its parameters, ``code_digest``, ``seed``,
        ``stop_reason``, ``stop_cause``, ``n_labels``, ``n_draws``, ``n_free_steps``, ``error``,
        ``error_stderr``, ``promise``, ``independence_at_most``, ``promised_symmetry``,
        ``seconds``, ``kernels``, ``version``, ``exception`` and ``run``. ``pandas.DataFrame``
        takes the list.

    Examples
    --------
    >>> from cotrain.experiments import sweep
    >>> records = sweep("halfspaces", "reflection", dim=8, epsilon=[0.01, 0.001], seeds=3)
    >>> len(records), records[-1]["epsilon"], records[-1]["stop_reason"]
    (6, 0.001, 'certified')
    """
    caller = sys._getframe(1)

    def warn(message: str) -> None:
        # Plain `warn` would keep quiet when the same line fails in the same way again.
        place = caller.f_code.co_filename, caller.f_lineno, caller.f_globals.get("__name__")
        warnings.warn_explicit(message, UserWarning, *place)

    planned = Sweep(problem, learner, parameters, seeds, out, warn)
    records = planned.run(jobs, client, retry, time_limit, progress)
    if faults := describe_faults(records):
        warn("\n".join(faults))
    return records


class Sweep:
    """The runs of a grid, and those that its file already has. Making one writes nothing.

    ``notify`` is told what the user must know of the file. ``spell`` writes an option's name.
    A file of an earlier release goes on with that release's defaults, if ``keeps_old_defaults``.
    """

    def __init__(
        self,
        problem: Any,
        learner: Any,
        axes: Mapping[str, Any],
        seeds: int | Iterable[int],
        out: FilePath | None,
        notify: Callable[[str], object],
        spell: Callable[[str], str] = str,
        keeps_old_defaults: bool = True,
    ) -> None:
        self._file = file = None if out is None else RecordsFile(Path(out))
        self._notify: Callable[[str], object] = lambda message: notify(
            printable(f"{out}: {message}")
        )
        #: The user's code and data, by their digests.
        self._sources: dict[str, Any] = {}
        self._digests: dict[tuple[int, ...], str] = {}

        self.settings = settings_for(problem, learner, axes, spell)
        if file is None or _EARLIER_RELEASES.isdisjoint(file.column("version")):
            self._runs = self._plan(seeds)
            return
        from cotrain._old_formats import sweeps

        if keeps_old_defaults:
            defaults = sweeps.earlier_defaults(file, *the_problem(problem), axes, self._notify)
            self.settings = settings_for(problem, learner, axes, spell, defaults)
        self._runs = self._plan(seeds)
        sweeps.add_digests(file, self._runs.values(), self._notify)

    def run(
        self,
        jobs: int = 1,
        client: Any = None,
        retry: bool = False,
        time_limit: float | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> list[Record]:
        """Do the runs that are missing, and return all the records, as `sweep` describes."""
        jobs, retry, file = _as_jobs(jobs, client), as_flag("retry", retry), self._file
        if time_limit is not None:
            time_limit = as_real("time_limit", time_limit, "(0, 1e8]")
        options = [name for s in self.settings for name in s.parameters if name not in COMMON]
        blank = dict.fromkeys([*options, *COMMON, "code_digest", "seed", *OUTCOMES, "run"])
        records = {
            name: blank | _record(run, outcome)
            for name, run in self._runs.items()
            if file and (outcome := file.outcomes.get(name)) and _stands(outcome, retry, time_limit)
        }
        # Seed by seed, so that a sweep which is cut short has something on every setting.
        missing = [run for name, run in self._runs.items() if name not in records]
        missing.sort(key=lambda run: run.seed)
        if not records:
            _check_any(self.settings)
        redone = [*(run.name for run in missing), *self._failures_of_earlier_code(missing)]

        report = progress or (lambda n_done, n_runs: None)
        report(len(records), len(self._runs))
        with ExitStack() as stack:
            if file is not None and (missing or file.is_edited):
                stack.enter_context(file.appending(list(blank), redone))
            if missing:
                stack.enter_context(unedited(self._sources))
                ending = outcomes_of(missing, jobs, client, time_limit)
                for run, outcome in stack.enter_context(closing(ending)):
                    records[run.name] = blank | _record(run, outcome)
                    if file is not None:
                        file.add(records[run.name])
                    report(len(records), len(self._runs))
        return [records[name] for name in self._runs]

    def _plan(self, seeds: int | Iterable[int]) -> dict[str, PlannedRun]:
        if isinstance(seeds, Iterable):
            chosen: Sequence[int] = [as_count("a seed", s) for s in islice(seeds, MAX_RUNS + 1)]
        else:
            chosen = range(as_count("seeds", seeds, 1, MAX_RUNS))
        if not chosen:
            raise ValueError("seeds has no values, which leaves nothing to run")
        check_size(len(self.settings) * len(chosen))
        runs = (
            PlannedRun(setting.run_name(seed, digest), setting, seed, digest)
            for setting, digest in zip(self.settings, map(self._digest, self.settings), strict=True)
            for seed in chosen
        )
        return {run.name: run for run in runs}

    def _digest(self, setting: Setting) -> str | None:
        """Return the digest of the user's code and data in a setting, if it has any."""
        if not (sources := setting.sources):
            return None
        if (key := tuple(map(id, sources))) not in self._digests:
            self._digests[key] = fingerprint(sources)
            self._sources[self._digests[key]] = sources
        return self._digests[key]

    def _failures_of_earlier_code(self, missing: Sequence[PlannedRun]) -> list[str]:
        """Tell of the runs that the file has from other code. Return those not worth keeping."""
        if self._file is None:
            return []
        known, digests = self._file.outcomes, set(self._file.column("code_digest"))
        digests -= {"", *self._sources}
        earlier = {
            name: run.setting.parameters
            for run in missing
            for digest in (digests if run.code_digest else ())
            if (name := run.setting.run_name(run.seed, digest)) in known
        }
        kept = [values for name, values in earlier.items() if not known[name]["exception"]]
        if names := dict.fromkeys(f"{each['learner']} on {each['problem']}" for each in kept):
            self._notify(
                f"the code or data of {', '.join(names)} has changed, so its runs are done again; "
                "the earlier records stay in the file, under another code_digest"
            )
        return [name for name in earlier if known[name]["exception"]]


def describe_faults(records: Sequence[Record]) -> list[str]:
    """Return a line for each way in which runs were left unfinished, with where it first did so."""
    unfinished = [record for record in records if record["stop_reason"] in UNFINISHED]
    if not unfinished:
        return []
    names = [name for name in records[0] if name not in ("code_digest", "seed", "run", *OUTCOMES)]
    axes = [name for name in names if len({record[name] for record in records} - {None}) > 1]
    faults = [record["exception"] or record["stop_cause"] for record in unfinished]
    counts, lines = Counter(faults), []
    for fault, count in counts.most_common(_MAX_FAULTS_SHOWN):
        first = unfinished[faults.index(fault)]
        place = ", ".join(f"{n} {first[n]}" for n in [*axes, "seed"] if first[n] is not None)
        verb = "failed" if first["exception"] else "were cut short"
        lines.append(f"{count:,} of {len(records):,} runs {verb}, the first at {place}: {fault}")
    if len(counts) > _MAX_FAULTS_SHOWN:
        lines.append(f"The records have {len(counts) - _MAX_FAULTS_SHOWN:,} more faults.")
    return list(map(printable, lines))


def _record(run: PlannedRun, outcome: Record) -> Record:
    record = {n: str(v) if isinstance(v, Named) else v for n, v in run.setting.parameters.items()}
    return record | outcome | {"code_digest": run.code_digest, "seed": run.seed, "run": run.name}


def _stands(outcome: Record, retry: bool, time_limit: float | None) -> bool:
    """Say whether a run on file need not be done again."""
    if outcome["stop_reason"] == "time_limit":
        return not retry and time_limit is not None and time_limit <= (outcome["seconds"] or 0)
    return not (retry and outcome["exception"])


def _check_any(settings: Sequence[Setting]) -> None:
    """Raise the first setting's fault if no setting is valid."""
    faults = []
    for setting in settings:
        try:
            return setting.check()
        except (ValueError, TypeError) as fault:
            faults.append(fault)
    raise faults[0]


def _as_jobs(jobs: int, client: Any) -> int:
    if (jobs := as_count("jobs", jobs, -1, MAX_JOBS)) == 0:
        raise ValueError("jobs must be at least 1, or -1 for one on each core")
    if client is not None and not hasattr(client, "submit"):
        raise TypeError(f"client must be a distributed.Client, got {client!r}")
    if client is not None and jobs != 1:
        raise ValueError("a Dask cluster has its own workers, so leave out jobs")
    return jobs
