"""Records do not depend on who makes them, or on who dies."""

import importlib
import os
import signal
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info, threadpool_limits

from cotrain import kernels, learners
from cotrain.experiments import sweep
from cotrain.kernels import _threads

pytestmark = pytest.mark.filterwarnings("ignore:.* of .* runs (failed|were cut)")

GRID = {"dim": 8, "epsilon": [1e-2, 1e-3], "seeds": 20}
COMMAND = "sweep", "halfspaces", "--dim", "8", "--epsilon", "1e-2", "--epsilon", "1e-3"


def table(path):
    return pd.read_csv(path, index_col="run").drop(columns="seconds").sort_index()


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    path = tmp_path_factory.mktemp("serial") / "runs.csv"
    sweep("halfspaces", **GRID, out=path)
    return table(path)


def local_cluster(**options):
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options |= {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    return LocalCluster(threads_per_worker=1, **options)


@pytest.fixture(scope="module")
def client():
    with local_cluster(n_workers=2) as cluster, Client(cluster) as client:
        yield client


class Unloadable(learners.Perceptron):
    def __deepcopy__(self, memo):
        return learners.Perceptron()

    def __reduce_ex__(self, protocol):
        return importlib.import_module, ("no_such_module",)


def kill_in_mid_sweep(path, *options):
    command = [
        sys.executable,
        "-m",
        "cotrain",
        *COMMAND,
        "--seeds",
        "5000",
        "--out",
        path,
        *options,
    ]
    process = subprocess.Popen(command, start_new_session=True)
    try:
        while not path.exists() or path.read_bytes().count(b"\n") < 4:
            assert process.poll() is None
            time.sleep(0.002)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert 3 <= len(pd.read_csv(path)) < 10_000


def assert_holds_each_run_once(path, serial):
    records = table(path)
    assert records.index.is_unique
    pd.testing.assert_frame_equal(records[records.seed < 20], serial, check_exact=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_two_jobs_that_are_killed_and_run_again_match_one_unbroken(serial, tmp_path, run):
    path = tmp_path / "runs.csv"
    kill_in_mid_sweep(path, "--jobs", "2")
    assert run(*COMMAND, "--seeds", 20, "--out", path, "--jobs", 2).status == 0
    assert_holds_each_run_once(path, serial)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_ctrl_c_while_the_workers_start_gives_130_and_no_traceback(tmp_path):
    # Each worker is held in its start-up, and leaves a file named by its id to say so.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "if any('popen_loky' in argument for argument in sys.orig_argv):\n"
        "    time.sleep(0.5)\n"
        "    open(f'{os.getpid()}.worker', 'w').close()\n"
        "    time.sleep(600)\n"
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "cotrain", *COMMAND, "--jobs", "2"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(list(tmp_path.glob("*.worker"))) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGINT)
    # The pipe ends only when the workers, which share it, are gone too.
    assert process.communicate()[1] == b""
    assert process.returncode == 130


def test_a_users_closure_reaches_the_workers_and_so_do_the_kernels(timeless):
    reflect = True
    learner = {"mine": lambda: learners.MarginPerceptron(reflect=reflect)}
    grid = {"dim": 4, "epsilon": 0.1, "seeds": 3}
    with kernels.use("base"):
        records = sweep("halfspaces", learner, **grid, jobs=2)
        assert timeless(records) == timeless(sweep("halfspaces", learner, **grid))
    assert {(r["kernels"], r["stop_reason"]) for r in records} == {("base", "certified")}


def test_a_time_limit_holds_in_the_workers(client):
    grid = {"dim": 2, "epsilon": 1e-12, "skip_ahead": False, "seeds": 1, "time_limit": 0.1}
    for workers in {"jobs": 2}, {"client": client}:
        assert sweep("halfspaces", **grid, **workers)[0]["stop_reason"] == "time_limit"


@pytest.mark.parametrize("where", ["jobs", "client"])
def test_a_run_that_a_worker_cannot_load_fails_alone_and_names_the_cause(where, request):
    workers = {where: 2 if where == "jobs" else request.getfixturevalue("client")}
    chosen = {"bad": Unloadable(), "good": "perceptron"}
    bad, good = sweep("halfspaces", chosen, max_labels=3, seeds=1, **workers)
    assert (
        "could not load the run: ModuleNotFoundError: No module named 'no_such" in bad["exception"]
    )
    assert good["n_labels"] == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_workers_do_not_outlive_a_sweep_that_is_killed(tmp_path):
    script = (
        "import time\n"
        "from cotrain.experiments import sweep\n"
        "def endless():\n"
        "    print(flush=True)\n"
        "    time.sleep(100)\n"
        "sweep('halfspaces', endless, seeds=1, jobs=2)\n"  # one worker is busy, and one idle
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        assert process.stdout.readline() == b"\n"
        process.kill()
        # The pipe ends only when the workers, which share it, are gone too.
        assert process.communicate(timeout=30)[0] == b""


def test_a_process_that_dies_ends_the_sweep_with_a_message():
    with pytest.raises(ChildProcessError, match="a worker process died"):
        sweep("halfspaces", {"fatal": lambda: os._exit(1)}, seeds=2, jobs=2)


def test_a_run_gets_one_thread_however_many_the_caller_has():
    seen = []

    def spy():
        seen.extend(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
        seen.append(_threads.count)
        return learners.Perceptron()

    with threadpool_limits(2), kernels.threads(2):
        sweep("halfspaces", spy, max_labels=1, seeds=1)
    assert set(seen) == {1}


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_sweep_on_dask_that_is_killed_and_run_again_matches_too(serial, client, tmp_path, run):
    path, cluster = tmp_path / "runs.csv", ("--scheduler", client.scheduler.address)
    kill_in_mid_sweep(path, *cluster)
    assert run(*COMMAND, "--seeds", 20, "--out", path, *cluster).status == 0
    assert_holds_each_run_once(path, serial)


def test_a_module_that_the_dask_workers_lack_travels_with_the_run(client, tmp_path, monkeypatch):
    source = "from cotrain import learners\ndef mine():\n    return learners.Perceptron()\n"
    (tmp_path / "only_here.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    mine = importlib.import_module("only_here").mine
    (record,) = sweep("halfspaces", mine, max_labels=3, seeds=1, client=client)
    assert (record["exception"], record["n_labels"]) == (None, 3)


def test_dask_workers_drop_the_runs_of_a_sweep_that_was_interrupted(client):
    def n_busy():
        return sum(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

    def interrupt(n_done, n_runs):
        while n_done and not n_busy():
            time.sleep(0.01)
        if n_done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(
            "halfspaces",
            epsilon=[0.1, 1e-12],
            skip_ahead=False,
            seeds=1,
            client=client,
            progress=interrupt,
        )
    deadline = time.monotonic() + 30
    while n_busy():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cluster_with_no_workers_is_named_and_waited_for(caplog):
    with (
        local_cluster(n_workers=0, processes=False, protocol="tcp://") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def grow():
            deadline = time.monotonic() + 30
            while "waiting for workers" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.01)
            cluster.scale(1)

        threading.Thread(target=grow).start()
        (record,) = sweep("halfspaces", max_labels=3, seeds=1, client=client)
    assert (caplog.text.count("waiting for workers"), record["n_labels"]) == (1, 3)


def test_a_dask_worker_that_is_killed_in_mid_sweep_loses_nothing(serial, client, tmp_path):
    victim = next(iter(client.run(os.getpid).values()))

    def kill(n_done, n_runs):
        if n_done == 2:
            os.kill(victim, signal.SIGKILL)

    sweep("halfspaces", **GRID, out=tmp_path / "runs.csv", client=client, progress=kill)
    assert_holds_each_run_once(tmp_path / "runs.csv", serial)
    assert victim not in client.run(os.getpid, on_error="ignore").values()


def test_a_run_that_kills_every_dask_worker_is_recorded_as_failed(client):
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    (record,) = sweep("halfspaces", {"fatal": lambda: os._exit(1)}, seeds=1, client=client)
    assert record["stop_reason"] == "failed"
    assert record["exception"].startswith("KilledWorker")


def test_a_cluster_and_jobs_exclude_each_other(client):
    with pytest.raises(ValueError, match="leave out jobs"):
        sweep("halfspaces", client=client, jobs=2)
