import math
import signal
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from rnnkit import InputError, cli
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Run


def fit(run, on_step=lambda step: 0.0, scores=None, data="", diverge_after=math.inf, **schedule):
    """Learn y = 3x through dropout, with a sparse table on the side."""
    with seeded(run):
        network = nn.ModuleList(
            [nn.Linear(1, 1), nn.Embedding(4, 1, sparse=True), nn.Dropout(0.05)]
        )
        line, table, dropout = network
        seen = []

        def loss(step):
            x = torch.randn(32, 1) * (math.nan if step > diverge_after else 1)  # ruins the weights
            error = (dropout(line(x)) - 3 * x).square().mean()
            return error + table(torch.tensor([step % 4])).square().sum() + on_step(step)

        def validate():
            seen.append(line.weight.item())
            return scores[len(seen) - 1] if scores else -abs(seen[-1] - 3)

        outcome = train(Task(network, loss, validate, Schedule(0.1, **schedule), data), run)
    return network, outcome, seen


def test_it_learns_and_reports():
    reports = []
    network, outcome, _ = fit(Run(steps=400, device="cpu", progress=reports.append), validations=1)
    assert network[0].weight.item() == pytest.approx(3, abs=0.2)
    assert network[1].weight.abs().max() < 0.2
    assert (outcome.steps, outcome.ended) == (400, "budget")
    assert reports[-1].fraction == 1


def test_early_stop_keeps_the_best_weights():
    network, outcome, seen = fit(Run(steps=80, device="cpu"), scores=[1, 5, 2, 3], patience=2)
    assert (outcome.steps, outcome.score, outcome.ended) == (40, 5, "converged")
    assert network[0].weight.item() == seen[1]


def test_a_budget_in_seconds_ends_when_the_clock_says(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("rnnkit.nn.training.time.perf_counter", lambda: clock[0])

    def tick(step):
        clock[0] += 1
        return 0.0

    assert fit(Run(seconds=24, device="cpu"), tick, patience=99)[1].steps == 24
    assert fit(Run(seconds=24, device="cpu"), tick, enough_steps=10)[1].steps == 10


@pytest.mark.parametrize("stop", [3, 29, 79])
def test_ctrl_c_keeps_a_model_and_the_run_resumes_exactly(tmp_path, stop):
    def press(step):
        if step == stop:
            signal.raise_signal(signal.SIGINT)
        return 0.0

    run = Run(steps=80, device="cpu", checkpoint=tmp_path / "run")
    _, outcome, _ = fit(run, press)
    assert (outcome.steps, outcome.ended) == (stop + 1, "interrupted")
    resumed, unbroken = fit(run)[0], fit(Run(steps=80, device="cpu"))[0]
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_resumes_only_its_own_run(tmp_path):
    run = Run(steps=8, device="cpu", checkpoint=tmp_path / "run")
    fit(run)
    with pytest.raises(InputError, match="other data"):
        fit(run, data="changed")
    (tmp_path / "run").write_bytes(b"cut off")
    with pytest.raises(InputError, match="not a readable checkpoint"):
        fit(run)


def test_a_diverged_run_ends_with_the_last_good_weights(caplog):
    network, outcome, seen = fit(Run(steps=80, device="cpu"), diverge_after=25)
    assert (outcome.ended, outcome.best_step) == ("diverged", 20)
    assert outcome.steps <= 30
    assert network[0].weight.item() == seen[1]
    assert "diverged" in caplog.text


def test_a_run_that_diverges_at_once_gives_no_model():
    with pytest.raises(InputError, match="diverged"):
        fit(Run(steps=80, device="cpu"), diverge_after=2)


def test_a_command_does_not_offer_to_resume_a_diverged_run(tmp_path, capsys):
    def diverge(checkpoint, progress):
        checkpoint.touch()
        outcome = fit(Run(steps=80, device="cpu"), diverge_after=25)[1]
        return SimpleNamespace(outcome=outcome, report="", save=lambda *_: None)

    cli.train_and_save(diverge, tmp_path / "model", False, False)
    assert "--resume" not in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_callers_random_state_is_left_alone():
    before = torch.get_rng_state()
    fit(Run(steps=2, device="cpu"))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "budget", [{"seconds": 0}, {"steps": -1}, {"seconds": 1, "steps": 1}, {"seed": -1}]
)
def test_bad_budgets(budget):
    with pytest.raises(InputError):
        Run(**budget)
