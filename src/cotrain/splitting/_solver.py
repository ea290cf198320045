"""Call SciPy's MILP solver in such a way that Ctrl-C still works.

HiGHS cannot be interrupted. A program that it does not finish at once is therefore solved in a
child process, which runs this file as a script, and which an interrupt kills.
"""

import os
import pickle
import subprocess
import sys
import time
from types import SimpleNamespace
from typing import Any

#: The statuses of `scipy.optimize.milp` that prove something. The others are 3, unbounded, and 4.
OPTIMAL, OUT_OF_TIME, INFEASIBLE = 0, 1, 2
_FAILED = 4

_SECONDS_IN_PROCESS = 0.4
_NONZEROS_IN_PROCESS = 20_000
# HiGHS looks at the clock only between some of its steps.
_SECONDS_OF_GRACE = 1.0


def solve(program: dict[str, Any], deadline: float) -> Any:
    """Solve a program, given as the arguments of `scipy.optimize.milp`, by the `deadline`."""
    result = SimpleNamespace(status=OUT_OF_TIME, x=None, mip_dual_bound=None)
    if sum(constraint.A.size for constraint in program["constraints"]) <= _NONZEROS_IN_PROCESS:
        result = _run(program, min(deadline, time.monotonic() + _SECONDS_IN_PROCESS))
    seconds = deadline - time.monotonic()
    if result.status != OUT_OF_TIME or seconds < _SECONDS_IN_PROCESS:
        return result
    try:
        child = subprocess.run(
            [sys.executable, "-P", __file__],
            input=pickle.dumps((program, deadline)),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            timeout=seconds + _SECONDS_OF_GRACE,
        )
    except subprocess.TimeoutExpired:
        return result
    if child.returncode:
        raise ChildProcessError(
            f"the MILP solver's process ended with status {child.returncode}. "
            f"Use method='search' to do without it.\n{child.stderr.decode(errors='replace')}"
        )
    return pickle.loads(child.stdout)


def _run(program: dict[str, Any], deadline: float) -> Any:
    from scipy.optimize import milp

    seconds = max(0.0, deadline - time.monotonic())
    # Presolve finds little to remove from these dense programs, and they solve faster without it.
    result = milp(**program, options={"time_limit": seconds, "mip_rel_gap": 0.0, "presolve": False})
    # SciPy also gives status 2 to a model that HiGHS rejects, which must not pass for a proof.
    if result.status == INFEASIBLE and "infeasible" not in result.message:
        result["status"] = _FAILED
    return result


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # HiGHS prints the odd line of its own.
        pickle.dump(_run(*pickle.load(sys.stdin.buffer)), reply)
