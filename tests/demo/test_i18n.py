import pickle
import re
from string import Formatter

import pytest

from demo.i18n import extract_ids, read_catalogue, renderer
from demo.store import EXAMPLES, Dataset
from demo.tabs.view import View
from rnnkit import InputError, Message, check, sentences

chinese = renderer("zh")


def english_words(text):
    """Leaving out file names, acronyms, and the names of bundled models and of columns."""
    words = re.findall(r"\b[A-Z]?[a-z]{2,}\b", re.sub(r"\w+\.[ct]sv", "", text), re.ASCII)
    return set(words) - {"general", "rnnkit"}


def test_the_catalogue_has_exactly_the_ids_in_the_code():
    ids = extract_ids()
    assert {"Steps ahead", "Working…", "rnnkit report", "{name} is missing."} <= ids
    assert {message.id for message in read_catalogue() if message.id} == ids, "Run make messages"


def test_each_id_is_translated_with_the_same_placeholders():
    def placeholders(text):
        return {field[1:] for field in Formatter().parse(text) if field[1] is not None}

    for message in filter(lambda message: message.id, read_catalogue()):
        assert message.string, message.id
        assert placeholders(message.string) == placeholders(message.id), message.id
        assert chinese.gettext(message.id) == message.string


def test_a_users_text_is_not_translated_even_if_it_is_an_id():
    assert chinese("Settings") == "Settings"
    assert chinese(Message("{name} is missing.", name="Settings")) == "缺少 Settings。"
    assert chinese(Message("{name} is missing.", name=Message("Settings"))) == "缺少 设置。"


def test_latin_names_and_numbers_are_spaced_from_chinese():
    facts = {"other": Message("a forecast of zero"), "scores": "1"}
    verdict = Message("{model} beats {other}: {scores}.", model="general", **facts)
    assert chinese(verdict) == "general 优于全零预测：1。"
    with pytest.raises(InputError) as raised:
        check("horizon", 0, int, low=1, high=9)
    assert "必须是 1 到 9 之间的整数" in chinese(raised.value.message)


def test_sentences_are_joined_without_a_space_also_after_a_pipe():
    joined = sentences(Message("Sorted the rows by date."), Message("That flatters the scores."))
    assert chinese(pickle.loads(pickle.dumps(joined))).endswith("。分数因此偏高。")


def test_an_error_names_the_control_on_the_page_and_the_keyword_elsewhere(service, write):
    table = write("日期,销量\n01/02/2024,1\n03/04/2024,2\n09/05/2024,3\n")
    with pytest.raises(InputError) as raised:
        service.forecast("me", None, Dataset(table), {"horizon": 1})
    message = service.store.without_paths(raised.value.message)
    assert "`day_first=True`" in message
    assert "“Day before month: Yes” or “Day before month: No”" in renderer("en")(message)
    assert "“日在月前：是”" in chinese(message)
    assert not english_words(chinese(message))


def test_a_forecasts_notes_verdict_and_scores_read_in_chinese(service):
    result, _ = service.forecast("me", None, EXAMPLES["airline"], {"horizon": 12})
    assert result.notes
    for message in (*result.notes, result.value["verdict"], *result.value["scores"]):
        assert english_words(message)
        assert not english_words(chinese(message))


@pytest.mark.parametrize(
    ("task", "example"), [("matcher", "pairs"), ("matcher", "faq"), ("forecaster", "airline")]
)
def test_the_report_reads_in_chinese(service, task, example):
    result, *_ = service.evaluate("me", task, [], EXAMPLES[example], {"horizon": 6}, "zh")
    body = result.value["page"].partition("<body>")[2].partition("版本与哈希")[0]
    # A cell quotes the file, and Matplotlib writes a chart's months in English.
    text = re.sub(r"(?s)<(svg|td).*?</\1>|<[^>]*>", " ", body)
    columns = EXAMPLES[example].path.read_text("utf-8").split("\n")[0] if task == "matcher" else ""
    assert "自助法区间" in text
    assert not english_words(text) - english_words(columns)


@pytest.mark.parametrize(("mood", "heading"), [("good", ">优于简单基线"), ("bad", ">不如简单基线")])
def test_the_backtests_heading_follows_its_mood(service, mood, heading):
    result = {"mood": mood, "verdict": "", "scores": {}, "series": 0, "charts": []}
    assert heading in View(service, "zh").cards.backtest(result, [])
