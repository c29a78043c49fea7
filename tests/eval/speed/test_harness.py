import json
import subprocess
import sys
import textwrap

import pytest

from eval.speed.harness import race, run_python


def test_a_race_gives_ratios_to_the_first_runner(monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr("eval.speed.harness.time.perf_counter", lambda: next(ticks))
    rows = race({"ours": lambda: 60, "theirs": lambda: 20}, "items")
    assert rows["theirs"] == {"items_a_second": 20, "times_slower": 3}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not tell the peak.")
def test_peak_memory_counts_what_a_job_has_freed_and_nothing_of_its_caller():
    # In a new process: here, the page's tests may have loaded PyTorch into the fork server.
    script = """
        import json
        from eval.speed.harness import in_fresh_process, peak_memory, run_python
        ballast = b"x" * 2**29
        peaks = [run_python("-c", "b'x' * 2**28"), run_python("-c", "pass")]
        peaks += [in_fresh_process(peak_memory), peak_memory()]
        print(json.dumps([peak["peak_gb"] for peak in peaks]))
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)])
    freed, idle, fresh, caller = json.loads(output)
    assert freed == pytest.approx(0.25, abs=0.05)
    assert idle < 0.1
    assert fresh < 0.1
    assert caller > 0.5


def test_a_command_that_fails_is_not_timed():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run_python("-c", "1 / 0")
