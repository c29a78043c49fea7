"""Every public call checks what it is given, and takes NumPy's numbers as Python's."""

import inspect

import numpy as np
import pandas as pd
import pytest

from eval import SAMPLES
from nlp import Generator, Matcher
from rnnkit import InputError, limits
from timeseries import Forecaster, airline, weather

TABLE = pd.DataFrame({"a": ["你好", "再见"], "b": ["您好", "谢谢"]})


@pytest.fixture
def names(general, wells, forecaster):

    return globals() | {
        "Matcher": Matcher,
        "limits": limits,
        "weather": weather,
        "matcher": general,
        "generator": wells,
        "forecaster": forecaster,
        "index": general.index(["你好", "再见"]),
        "series": airline.load(),
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("matcher.score(TABLE[['a']], TABLE[['b']])", "texts_a must be a list .* DataFrame"),
        ("matcher.score({'a': 1}, {'b': 2})", "not this dict"),
        ("matcher.score({'a', 'b'}, ['c', 'd'])", "A set has no order"),
        ("generator.generate(allowed=lambda text: ['a'])", "`allowed` must return a string"),
        ("forecaster.forecast(forecaster.read(series), 3, target='y')", "read already"),
        ("matcher.score(None, None)", "not this NoneType"),
        ("matcher.encode(TABLE.to_numpy())", "not this ndarray"),
        ("matcher.encode(['a', 5])", "Item 1 of texts is 5"),
        ("matcher.explain('a', None)", "Text B is None"),
        ("matcher.index(None)", "A table is a path"),
        ("matcher.dedupe(['a'], threshold='high')", "`threshold` must be a number above 0"),
        ("matcher.dedupe(['a'], against=5)", "`against` must be a path"),
        ("matcher.dedupe(['a'], treshold=1)", "no option 'treshold'. Use: .*threshold"),
        ("matcher.save(None)", "`path` must be a path"),
        ("index.search(TABLE)", "not this DataFrame"),
        ("index.search('a', k=1.5)", "`k` must be a whole number from 1 up, not 1.5"),
        ("index.search('a', k=True)", "`k` must be a whole number"),
        ("index.save(5)", "`path` must be a path"),
        ("Matcher.load(None)", "`model` must be a path"),
        ("Matcher.load('general', 0)", "`device` must be a text"),
        ("Matcher.fit(TABLE, epochs=3)", "no option 'epochs'"),
        ("Matcher.fit(TABLE, seconds='ten')", "`seconds` must be a number"),
        ("Matcher.fit(TABLE, progress=True)", "`progress` must be"),
        (
            "Matcher.fit(SAMPLES / 'shop_faq.csv', base=generator)",
            "`base` must be a path or a Matcher",
        ),
        ("Matcher.fit()", "Matcher.fit: missing a required argument: 'data'"),
        ("generator.generate(None)", "Expected a text, not None"),
        ("generator.generate('a', lenght=5)", "no option 'lenght'"),
        ("generator.stream('a', stop=5)", "`stop` must be a text, or a list"),
        ("generator.samples('a', '3')", "`count` must be a whole number"),
        ("generator.poem(width=6)", "`width` must be one of 5, 7"),
        ("generator.bits_per_character(None)", "`text` must be a text"),
        ("generator.copied(None, ['abc'])", "`sample` must be a text"),
        ("Generator.fit(TABLE)", "Expected a file, a folder or a list of texts"),
        ("Generator.fit(['abc'], cell='LSTM')", "`cell` must be one of lstm, gru, rnn"),
        ("forecaster.forecast({1, 2, 3}, 3)", "A set has no order"),
        ("forecaster.plot([1, 2], forecaster.forecast(series, 2), 'x.png')", "none of this"),
        ("limits.Limits(rows='5')", "`rows` must be a whole number"),
        ("limits.limited(None).__enter__()", "`limits` must be a Limits"),
        ("weather.fit_jena(None)", "`hours` must be a DataFrame"),
        ("weather.fit_seattle_rain(lookback=0)", "`lookback` must be a whole number from 1"),
        ("airline.suffix_recipe(series, 'lstm')", "`y` must be a number, or a list"),
        ("airline.suffix_recipe(series.y, 'x')", "`cell` must be one of lstm, gru"),
        ("forecaster.forecast(None, 3)", "A table is a path"),
        ("forecaster.forecast(series, '3')", "`horizon` must be a whole number"),
        ("forecaster.forecast(series, 3, freq='M')", "no option 'freq'"),
        ("forecaster.backtest(series, 3, cuts=0)", "`cuts` must be a whole number from 1"),
        ("forecaster.plot(series, None, 'x.png')", "`forecast` must be the table"),
        ("Forecaster.fit(series, None)", "`horizon` must be a whole number"),
    ],
)
def test_bad_input_is_named(names, call, message):
    with pytest.raises(InputError, match=message):
        eval(call, names)


def test_a_column_is_a_list_of_texts(general):
    assert general.score(TABLE.a, TABLE.b.to_numpy()).tolist() == pytest.approx(
        [general.match(*row).probability for row in TABLE.to_numpy()]
    )


def test_numpy_numbers_are_numbers(general, tmp_path):
    n = np.int64
    assert len(general.index(["你好", "再见", "谢谢"]).search("你好", k=n(2))[0]) == 2
    generator = Generator.fit(SAMPLES / "prose.txt", steps=n(4), seed=np.int32(1))
    assert len(generator.generate("", n(9), np.float32(0.5), n(3), top_k=np.uint8(2))) == 9
    forecaster = Forecaster.fit(
        airline.load(), n(3), steps=n(2), lookback=n(12), season=np.array([12]), seed=n(1)
    )
    forecaster.save(tmp_path / "m")
    assert len(Forecaster.load(tmp_path / "m").forecast(airline.load())) == 3


def test_help_shows_each_keyword_with_its_default(wells):
    parameters = inspect.signature(wells.generate).parameters
    assert list(parameters)[:4] == ["prompt", "length", "temperature", "seed"]
    assert parameters["loop_control"].default is True
