import sys

import numpy as np
import pytest

from eval.speed.harness import in_fresh_process, peak_memory, race, run_python


def test_a_race_gives_ratios_to_the_first_runner(monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr("eval.speed.harness.time.perf_counter", lambda: next(ticks))
    rows = race({"ours": lambda: 60, "theirs": lambda: 20}, "items")
    assert rows["theirs"] == {"items_a_second": 20, "times_slower": 3}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not tell the peak.")
def test_peak_memory_counts_what_a_job_has_freed_and_nothing_of_its_caller():
    ballast = np.ones(2**26)
    assert run_python("-c", "b'x' * 2**28")["peak_gb"] == pytest.approx(0.25, abs=0.05)
    assert run_python("-c", "pass")["peak_gb"] < 0.1
    assert in_fresh_process(peak_memory)["peak_gb"] < 0.1
    assert peak_memory()["peak_gb"] > ballast.nbytes / 2**30


def test_a_command_that_fails_is_not_timed():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run_python("-c", "1 / 0")
