import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from nlp import Matcher

ROOT = Path(__file__).parents[2]


def test_match_in_a_real_process_needs_no_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nlp", "match", "还款", "还款？", "--json"],
        cwd=ROOT, capture_output=True, encoding="utf-8", check=True,
    )  # fmt: skip
    assert json.loads(done.stdout)["is_match"] is True
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert "torch" not in imported


def test_score_keeps_every_row_and_column(command, write, tmp_path):
    path = write(
        "编号;句子1;句子2\n007;怎么还花呗;花呗怎么还\n008;;空的\n009;NA;null\n", encoding="gbk"
    )
    done = command("nlp", "score", path, "--out", tmp_path / "out.csv")
    scored = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert scored["编号"].tolist() == ["007", "008", "009"]
    assert scored["句子2"].tolist() == ["花呗怎么还", "空的", "null"]
    assert scored.is_match.tolist()[:2] == ["True", ""]
    assert float(scored.probability[0]) == pytest.approx(
        Matcher.load().match("怎么还花呗", "花呗怎么还").probability, abs=1e-5
    )
    assert "1 row(s) have an empty text" in done.stderr


def test_generate(command, wells):
    done = command("nlp", "generate", "The Martians", "--length", 40, "--seed", 3)
    assert done.stdout == wells.generate("The Martians", 40, seed=3) + "\n"


def test_train_a_matcher_then_use_it(command, toy_pairs, tmp_path):
    toy_pairs.to_csv(tmp_path / "pairs.csv", index=False)
    data, folder = tmp_path / "pairs.csv", tmp_path / "m"
    train = ["nlp", "train", "matcher", data, "--out", folder, "--steps", 4]
    assert "Before" in command(*train).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "pairs.csv"]
    done = command("nlp", "match", "购买", "下单", "--model", folder, "--json")
    expected = Matcher.load(folder).match("购买", "下单").probability
    assert json.loads(done.stdout)["probability"] == pytest.approx(expected, abs=1e-6)
    assert "already holds a model" in command(*train).stderr
    assert "no run to resume" in command(*train, "--resume").stderr


def test_generate_several_with_a_copy_check(command, wells, write):
    texts = wells.samples("The ", 2, length=90, seed=1, top_p=0.9, stop="\n")
    done = command(
        *("nlp", "generate", "The ", "--samples", 2, "--length", 90, "--seed", 1, "--top-p", 0.9),
        *("--stop", r"\n", "--corpus", write(texts[0], "book.txt"), "--json"),
    )
    first, second = map(json.loads, done.stdout.splitlines())
    assert [first["text"], second["text"]] == texts
    assert first["copied"]["longest"] == texts[0][4:]
    assert second["copied"]["share"] == 0


def test_poem_and_surprise(command):
    done = command("nlp", "poem", "--acrostic", "新年快乐", "--width", 5, "--seed", 0)
    assert [line[::6] for line in done.stdout.splitlines()] == ["新年", "快乐"]
    assert '"l"' in command("nlp", "surprise", "The Time Trave").stdout


def test_train_a_generator_then_use_it(command, write, tmp_path):
    data = write("天地玄黄" * 99, "x.txt", "gbk")
    done = command("nlp", "train", "generator", data, "--out", tmp_path / "m", "--steps", 30)
    assert "Bits per character" in done.stdout
    assert "Kneser-Ney" in done.stdout
    assert "[step " in done.stderr
    done = command(
        "nlp", "generate", "天地", "--model", tmp_path / "m", "--length", 2, "--temperature", 0
    )
    assert done.stdout == "天地玄黄\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ("match", "", "b"),
        ("match", "a", "b", "--model", "gone"),
        ("score", "gone.csv"),
        ("generate", "--length", "-1"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, arguments):
    done = command("nlp", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_an_error_names_the_flag_that_settles_it(command, write):
    faq, queries = write("怎么退货\n", "faq.txt"), write("x,y\n1,2\n3,4\n", "q.csv")
    assert "Use --query-column." in command("nlp", "search", faq, "--queries", queries).stderr
    assert "--width must be one of 5, 7" in command("nlp", "poem", "--width", 6).stderr
