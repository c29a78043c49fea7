import pytest

from eval import SAMPLES
from nlp import Generator
from nlp.generation.corpus import is_list, read_corpus, read_texts
from rnnkit import InputError

PROSE = (SAMPLES / "prose.txt").read_text()
VERSE = (SAMPLES / "verse.txt").read_text("utf-8")
NAMES = [a + b + c for a in ("ka", "mi", "to", "su", "ne") for b in "lrnmv" for c in "aeiou"]


def test_a_tiny_corpus_is_told_the_minimum(write):
    with pytest.raises(InputError, match="at least 100"):
        Generator.fit(write("x" * 30))


def test_a_folder_is_read_file_by_file(write, tmp_path):
    (tmp_path / "more").mkdir()
    write(VERSE, "a.txt", "gbk"), write(PROSE.strip(), "more/b.MD", "utf-16"), write("z", "z.txt")
    write("no", "cover.png"), write("no", ".hidden.txt")
    assert read_texts(tmp_path) == f"{VERSE}{PROSE.strip()}\nz"


def test_lists_are_told_from_running_text():
    wrapped = "\n".join(PROSE.replace("\n", " ")[i : i + 60] for i in range(0, 900, 60))
    assert is_list("\n".join(NAMES))
    assert is_list(VERSE * 3)
    assert not any(map(is_list, [PROSE * 5, wrapped, "AMY:\nHello.\n\nBOB:\nGo away.\n\n" * 9]))


def test_a_repeated_item_is_on_one_side_of_the_split():
    corpus = read_corpus(NAMES * 3)
    assert corpus.items
    assert len(corpus.validation.split()) == len(NAMES) // 20
    assert set(corpus.train.split()).isdisjoint(corpus.validation.split())
    assert set((corpus.train + corpus.validation).split()) == set(NAMES)
