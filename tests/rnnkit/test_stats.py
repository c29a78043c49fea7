import numpy as np
import pytest

from rnnkit import Bootstrap, Comparison, score_cells


def compare(errors, units):
    bootstrap = Bootstrap(units)
    scored = {name: {"mae": bootstrap.mean(values)} for name, values in errors.items()}
    return Comparison(
        scored, ["ours"], [name for name in errors if name != "ours"], "mae", bootstrap
    )


@pytest.mark.parametrize(
    ("shift", "rows", "words"),
    [
        (-0.1, 200, "ours beats best: MAE"),
        (0.1, 200, "ours is worse than best: MAE"),
        (np.resize([-1, 0.9], 200), 200, "ours is no better than best"),
        (np.eye(200)[0] * 2000, 200, "ours did worse than best, but that may be chance"),
        (-0.1, 5, "too little data"),
    ],
)
def test_the_verdict_is_paired_and_quotes_the_table(shift, rows, words):
    errors = np.random.default_rng(0).random(rows) * 39
    systems = {"ours": errors + shift, "weak": 20 * errors, "best": errors}
    comparison = compare(systems, np.arange(rows))
    (verdict,), (_, ours, _, best) = comparison.verdicts(), score_cells(comparison.scores())
    assert words in verdict.text
    assert f"{ours[1]} against {best[1]}" in verdict.text


@pytest.mark.parametrize("units", [3, 5, 40])
def test_equal_systems_are_seldom_told_apart_however_few_the_units(units):
    rng, rows = np.random.default_rng(0), np.arange(units).repeat(4)

    def mood():
        errors = {name: 10 + rng.normal(size=units)[rows] for name in ("ours", "best")}
        return compare(errors, rows).verdicts()[0].mood

    assert np.mean([mood() != "unsure" for _ in range(400)]) < 0.08
