"""The openly licensed text that `general` learns from, and its vocabulary."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nlp.normalize import normalize
from nlp.tokenizer import HANZI, Vocabulary, as_entry, count_words, segmenter
from rnnkit.io.table import open_table
from rnnkit.io.text import read_text

# Each file of sentences, and the stride at which it is read. CrossWOZ repeats itself.
SENTENCES = dict.fromkeys(
    """xsid.zh massive_train.zh massive_train.en tatoeba.zh tatoeba.en snli_cad.en
    wellformed_questions.en commonvoice.zh xcopa.zh cmrc2018_questions.zh sgd_user.en
    commonvoice.en kdconv.zh nq_questions.en drcd_questions.zh disflqa_questions.en
    xquad_questions.zh commonvoice_wiki.zh""".split(),
    1,
) | {"crosswoz.zh": 4}

_CHARACTERS, _CHINESE_WORDS, _ENGLISH_WORDS, _PIECES = 6000, 26_000, 18_500, 1500


def sentences(data: Path, name: str) -> list[str]:
    return read_text(data / f"open/{name}.txt", "utf-8").splitlines()[:: SENTENCES[name]]


def pairs(data: Path, name: str) -> list[list[str]]:
    return (
        open_table(data / f"open/{name}.pairs.tsv", ["text_a", "text_b"]).read().to_numpy().tolist()
    )


def build_vocabulary(texts: list[str], required: Iterable[str]) -> Vocabulary:
    """Characters, words and pieces of English words, commonest first. `texts` are plain."""
    seen = count_words(texts)
    # jieba's own counts come from a corpus about 40 times the size, and cover more of the world.
    known = Counter(
        {w: n / 40 for w, n in segmenter().FREQ.items() if n > 20 and normalize(w) == w}
    )
    for word in required:
        seen[as_entry(word)] += 20
    chinese: dict[str, float] = {
        w: n for w, n in (seen + known).items() if re.fullmatch(f"[{HANZI}]{{2,4}}", w)
    }
    for word in chinese.keys() - known.keys():
        chinese[word] /= 3  # often a name, or jieba's mistake
    english = Counter({w: n for w, n in seen.items() if re.fullmatch(" [a-z]+", w)})
    pieces = Counter(
        w[i : i + n] for w in english for n in range(2, 6) for i in range(len(w) - n + 1)
    )
    characters = Counter("".join(texts)) + Counter({w: n for w, n in known.items() if len(w) == 1})
    characters.update(map(chr, range(32, 127)))
    chosen: dict[str, float] = {}
    for counts, size in (
        (pieces, _PIECES), (characters, _CHARACTERS),
        (chinese, _CHINESE_WORDS), (english, _ENGLISH_WORDS),
    ):  # fmt: skip
        chosen |= sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:size]
    chosen |= {c: characters[c] for c in map(chr, range(32, 127)) if not c.isupper()}
    return Vocabulary(sorted(chosen, key=lambda entry: (-chosen[entry], entry)))
