"""Do a sweep's runs, and yield each as it ends: here, or in batches on a pool of workers.

A pool is anything with ``submit``: processes of this machine, or a Dask cluster.
"""

import logging
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from cotrain import kernels
from cotrain._data.checks import require
from cotrain._version import __version__
from cotrain.experiments._fingerprints import is_installed
from cotrain.experiments._records import OUTCOMES, Record, outcome_of
from cotrain.experiments._setting import Setting
from cotrain.protocol._results import Result

_LONGEST_MESSAGE = 500
#: How often a worker looks for its parent, and a sweep for its cluster's workers.
_SECONDS_PER_LOOK = 1.0
#: A worker hands a batch back after this long, with the runs that it has not begun.
_SECONDS_PER_BATCH = 0.1
#: A run past its limit has this long to report its counts, before it is stopped where it stands.
_SECONDS_OF_GRACE = 0.5


class PlannedRun(NamedTuple):
    name: str
    setting: Setting
    seed: int
    code_digest: str | None


Outcomes: TypeAlias = Generator[tuple[PlannedRun, Record], None, None]
#: A setting's pickles, of which a worker takes the first that it can load.
Parcel: TypeAlias = tuple[bytes, ...]


def outcomes_of(
    runs: Sequence[PlannedRun], jobs: int, client: Any, time_limit: float | None
) -> Outcomes:
    """Do the runs. Closing the generator abandons the rest."""
    if client is not None:
        return _on_workers(runs, _Cluster(client), time_limit)
    if jobs != 1:
        return _on_workers(runs, _Processes(jobs, runs), time_limit)
    return _here(runs, time_limit)


def _here(runs: Sequence[PlannedRun], time_limit: float | None) -> Outcomes:
    with _one_thread(run.setting for run in runs):
        for run in runs:
            yield run, _outcome(run.setting, run.seed, time_limit)


def _on_workers(
    runs: Sequence[PlannedRun], pool: "_Processes | _Cluster", time_limit: float | None
) -> Outcomes:
    """Keep the pool busy. Batches begin as single runs, and grow while they come back whole."""
    parcels, launch = _parcels(runs, time_limit, pool.watch), _launcher()
    waiting, size, most = deque(runs), 1, len(runs)
    busy: dict[Any, list[PlannedRun]] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        while waiting or busy:
            while waiting and len(busy) < pool.n_batches:
                n_runs = min(size, most, len(waiting) // pool.n_batches + 1, len(waiting))
                batch = [waiting.popleft() for _ in range(n_runs)]
                future = pool.submit(launch, [(parcels[id(r.setting)], r.seed) for r in batch])
                busy[future] = batch
                future.add_done_callback(ended.put)
            batch = busy.pop(future := pool.next_to_end(ended))
            done = pool.result(future)
            if isinstance(done, Exception):  # only a run on its own can be blamed
                done, most = [_failure(done)] if len(batch) == 1 else [], 1
            waiting.extendleft(reversed(batch[len(done) :]))
            size = max(1, 2 * len(done))
            for run, outcome in zip(batch, done, strict=False):
                yield run, _failure(ImportError(outcome)) if isinstance(outcome, str) else outcome
    finally:
        if busy:
            pool.abandon(list(busy))


class _Processes:
    """Processes of this machine. They serve later sweeps too, unless the user's code differs."""

    watch = None

    def __init__(self, jobs: int, runs: Sequence[PlannedRun]) -> None:
        import loky

        n_workers = loky.cpu_count() if jobs == -1 else jobs
        self.n_batches = 2 * n_workers
        # A worker that has imported a user's module would not see a later edit of it.
        code = sorted({run.code_digest or "" for run in runs})
        with _children_deaf_to_ctrl_c():
            self._executor = loky.get_reusable_executor(
                n_workers, timeout=300, initializer=_end_with_parent, initargs=(os.getpid(), code)
            )

    def submit(self, task: Callable[..., Any], batch: Any) -> Any:
        with _children_deaf_to_ctrl_c(), _reporting_deaths():  # this is when they start
            return self._executor.submit(task, batch)

    def next_to_end(self, ended: "queue.SimpleQueue[Any]") -> Any:
        while True:
            with suppress(queue.Empty):  # on Windows, Ctrl-C is heard only between waits
                return ended.get(timeout=_SECONDS_PER_LOOK)

    def result(self, future: Any) -> Any:
        with _reporting_deaths():
            return future.result()

    def abandon(self, futures: list[Any]) -> None:
        self._executor.shutdown(kill_workers=True)


@contextmanager
def _reporting_deaths() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise ChildProcessError(
            "a worker process died, perhaps for want of memory; "
            "the same sweep goes on from the records on disk"
        ) from error


def _end_with_parent(parent: int, code: object) -> None:
    """Watch from a thread, since a parent that is killed cannot tell its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_PER_LOOK)
        os._exit(1)

    if os.getppid() == parent or sys.platform != "win32":  # there a launcher may stand between
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """Make the processes that start in this short block ignore Ctrl-C, and leave it to this one.

    A terminal sends it to them all, and each worker that is still importing would print a
    traceback. The sweep ends its workers when it is interrupted.
    """
    handler = signal.getsignal(signal.SIGINT)
    with ExitStack() as undo:
        if handler is not None and threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        yield


class _Cluster:
    """The workers of a Dask cluster."""

    #: Enough for a cluster that grows with its queue to see that it should.
    n_batches = 1024

    def __init__(self, client: Any) -> None:
        self._client, self._distributed = client, require("distributed", "dask")

    @staticmethod
    def watch() -> None:
        """End a run whose sweep is gone. Dask only marks the task, as it cannot stop a thread."""
        worker = require("distributed", "dask").get_worker()
        task = worker.state.tasks.get(worker.get_current_task())
        if task is None or task.state == "cancelled":
            raise CancelledError

    def submit(self, task: Callable[..., Any], batch: Any) -> Any:
        # Impure, or Dask would hash each batch, and might hand back what an earlier sweep left.
        return self._client.submit(partial(task, batch), pure=False)

    def next_to_end(self, ended: "queue.SimpleQueue[Any]") -> Any:
        """Wait for a batch. Dask waits for workers in silence, since a cluster may yet grow."""
        told = False
        while True:
            with suppress(queue.Empty):
                return ended.get(timeout=_SECONDS_PER_LOOK)
            if self._client.status != "running":
                raise ConnectionError("the Dask cluster dropped the sweep: its scheduler is gone")
            if not told and not self._client.nthreads():
                told = True
                logging.getLogger("cotrain").warning(
                    "cotrain: waiting for workers: the Dask cluster at %s has none",
                    self._client.scheduler.address,
                )

    def result(self, future: Any) -> Any:
        try:
            return future.result()
        except self._distributed.KilledWorker as error:
            return error  # Dask moves a batch off a worker that dies, until it has killed several
        except CancelledError as error:
            raise ConnectionError(f"the Dask cluster dropped the sweep: {error}") from error
        finally:
            future.release()  # or Dask would do the batch again if its worker died

    def abandon(self, futures: list[Any]) -> None:
        if self._client.status == "running":
            self._client.cancel(futures)


def _launcher() -> Callable[[Sequence[tuple[Parcel, int]]], list[Record | str]]:
    """Return the task. A nested function travels by value, so any worker can load this one.

    What a worker may fail to load, cotrain included, is unpickled inside it. Left to the pool, that
    failure would break it or the worker, and name no cause.
    """

    def launch(batch: Sequence[tuple[Parcel, int]]) -> list[Record | str]:
        done: list[Record | str] = []
        deadline = time.monotonic() + _SECONDS_PER_BATCH
        loaded: dict[Parcel, Any] = {}
        with ExitStack() as undo:
            for parcel, seed in batch:
                for form in () if parcel in loaded else parcel:
                    try:
                        loaded[parcel] = undo.enter_context(pickle.loads(form)())
                        break
                    except Exception as error:
                        fault = f"a worker could not load the run: {type(error).__name__}: {error}"
                done.append(loaded[parcel](seed) if parcel in loaded else fault)
                if time.monotonic() > deadline:
                    break
        return done

    return launch


@contextmanager
def _ready(
    setting: Setting, build: str, time_limit: float | None, watch: Callable[[], None] | None
) -> Iterator[Callable[[int], Record]]:
    """Make a worker like the process that sent it a setting, and yield what runs a seed of it."""
    with _one_thread([setting]), ExitStack() as undo:
        if build != kernels.active() and build in kernels.available():
            undo.enter_context(kernels.use(build))
        yield lambda seed: _outcome(setting, seed, time_limit, watch)


def _parcels(
    runs: Sequence[PlannedRun], time_limit: float | None, watch: Callable[[], None] | None
) -> dict[int, Parcel]:
    """Pickle each setting: with the user's code as it is now, and in case that fails, by name."""
    import cloudpickle

    settings = {id(run.setting): run.setting for run in runs}
    tasks = {
        key: partial(_ready, setting, kernels.active(), time_limit, watch)
        for key, setting in settings.items()
    }
    try:
        parcels: dict[int, Parcel] = {
            key: (cloudpickle.dumps(task),) for key, task in tasks.items()
        }
    except (TypeError, pickle.PicklingError) as error:
        raise TypeError(
            f"this sweep cannot be sent to other processes ({error}); "
            "pass a function that makes that object"
        ) from error
    with ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            is_users = getattr(module, "__dict__", {}).get("__name__") == name != "__main__"
            is_new = name not in cloudpickle.list_registry_pickle_by_value()
            if is_users and is_new and not is_installed(module):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        for key, task in tasks.items():
            if settings[key].is_own:
                with suppress(TypeError, pickle.PicklingError):  # such as a module's lock
                    parcels[key] = cloudpickle.dumps(task), *parcels[key]
    return parcels


class _OutOfTime(BaseException):
    """It must pass through a user's ``except Exception``. Its argument is the result so far."""


def _outcome(
    setting: Setting, seed: int, time_limit: float | None, watch: Callable[[], None] | None = None
) -> Record:
    def check(result: Result) -> None:
        if watch is not None:
            watch()
        if time_limit is not None and time.perf_counter() > start + time_limit:
            raise _OutOfTime(result)

    start = time.perf_counter()
    try:
        if time_limit is None:
            outcome = outcome_of(setting.run(seed, progress=watch and check))
        else:
            with _alarm(time_limit + _SECONDS_OF_GRACE):
                outcome = outcome_of(setting.run(seed, progress=check))
    except _OutOfTime as stop:
        outcome = outcome_of(stop.args[0]) if stop.args else dict.fromkeys(OUTCOMES)
        outcome |= {"stop_reason": "time_limit", "error": None, "error_stderr": None}
        outcome["stop_cause"] = f"the time limit of {time_limit:g} s ran out"
    except Exception as error:
        outcome = _failure(error)
    seconds = round(time.perf_counter() - start, 6)
    return outcome | {"seconds": seconds, "kernels": kernels.active(), "version": __version__}


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Stop even code that never reports its progress, where there are signals to do it with."""

    def ring(*_: object) -> None:
        raise _OutOfTime

    with ExitStack() as undo:
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            undo.callback(
                signal.setitimer, signal.ITIMER_REAL, *signal.getitimer(signal.ITIMER_REAL)
            )
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, ring))
            undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, seconds)
        yield


def _failure(error: Exception) -> Record:
    message = " ".join(f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE].split())
    return dict.fromkeys(OUTCOMES) | {"stop_reason": "failed", "exception": message}


@contextmanager
def _one_thread(settings: Iterable[Setting]) -> Iterator[None]:
    """Share the cores out by run. Threads would also change the order of BLAS's sums."""
    if any(setting.method.model is None or setting.is_own for setting in settings):
        import_module("scipy.linalg")  # it has a BLAS of its own, which is found only once loaded
    with _thread_pools(len(sys.modules)).limit(limits=1), kernels.threads(1):
        yield


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """Find the libraries that have threads. That is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
