import numpy as np
import pytest

from rnnkit.settings import CELLS
from timeseries import airline, textbook


@pytest.mark.parametrize("cell", CELLS)
def test_hello_becomes_ohlol(cell):
    predicted, difference = textbook.hello(cell)
    assert predicted == "ohlol"
    assert difference < 1e-5


def test_the_airline_recipes_never_see_the_months_they_forecast():
    y = airline.load().y.to_numpy()
    changed = np.append(y[:108], 1000 * y[108:])
    predicted = airline.suffix_recipe(y, "lstm")
    np.testing.assert_array_equal(airline.suffix_recipe(changed, "lstm"), predicted)
    assert np.abs(predicted - y[108:]).mean() < np.abs(y[107] - y[108:]).mean()
    original, altered = (airline.look_back_recipe(values, smooth=True) for values in (y, changed))
    np.testing.assert_array_equal(original.rolled_out, altered.rolled_out)
    assert original.one_step[0] == pytest.approx(original.rolled_out[0])
