"""The guarantee of ``cotrain review``, counted from the file that it writes."""

import pytest

from tests.labelling import studies

N_RUNS, DELTA = 200, 0.05


@pytest.mark.parametrize("study", studies.STUDIES)
def test_the_promise_breaks_within_delta(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    n_broken = studies.count_broken(study, N_RUNS)
    with capsys.disabled():
        print(f"\n{study.__name__}: broken in {n_broken} of {N_RUNS} runs")
    assert n_broken <= DELTA * N_RUNS
