"""Rule-based data augmentation: small edits that keep a sentence's meaning, or change it.

A sentence is a list of words. An edit gives a new list, or None where it does not apply.
"""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from nlp.matching.signals import contrasts
from nlp.tokenizer import segmenter

Words = list[str]
Edit = Callable[[Words], Words | None]

_OPENERS = {
    False: """请问 请问一下 你好, 您好, 我想问一下 想问下 问一下, 麻烦问下, 那个, 那 请 谁知道
    大家好, 亲, 求助, 嗯, 在吗,""".split(),
    True: "hi,|hello,|hey|please|so|well,|excuse me,|quick question,|ok,|um,|sorry,".split("|"),
}
_CLOSERS = {
    False: "啊 呢 呀 啦 哦 吧 ,谢谢 ,急 ,麻烦了".split(),
    True: [", please", ", thanks", "please", "then"],
}
_PARTICLES = {
    *'的了啊呢呀吧啦很请就都还,"《》',
    *"一下 一个 现在 这个 the a an that just please really".split(),
}
_NEGATABLE = set("是 能 会 要 想 在 可 用 到 对 可以 喜欢 需要 知道 支持 应该 愿意".split())
_FRONTABLE = set("今天 明天 昨天 现在 为什么 怎么 什么时候".split())
_NEGATIONS = set("不 没 别 不要 not never don't".split())
_AUXILIARIES = set("is are was were am can will should does did do has have could would".split())
_FUNCTION_WORDS = _AUXILIARIES | set(
    """what which when where about that this there these those with from your they them their been
    some very much many just really please would like want need also into""".split()
)
_DIGITS = "零一二三四五六七八九十"
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten".split()
_QUESTION_WORDS = ["怎么", "如何", "怎样", "为什么", "哪里", "什么时候", "可以", "能"]


def split(text: str) -> Words:
    return (
        re.findall(r"[\w']+|\S", text) if text.isascii() else list(segmenter().cut(text, HMM=False))
    )


def join(words: Words) -> str:
    return re.sub(r" (?=[,.?])", "", " ".join(words)) if _is_english(words) else "".join(words)


def _is_english(words: Words) -> bool:
    return all(map(str.isascii, words))


class Editor:
    """`related` gives words of a like kind but another meaning; `names` are lists of one kind."""

    def __init__(
        self,
        synonyms: Iterable[Sequence[str]],
        related: Mapping[str, list[str]],
        names: Mapping[str, list[str]],
        rng: random.Random,
    ) -> None:
        self.rng = rng
        self.synonyms = _substitutions([[word] for word in group] for group in synonyms)
        self.opposites = _substitutions(contrasts().opposites)
        self.alternatives = _substitutions(contrasts().alternatives)
        self.related = {
            word: others
            for word, near in related.items()
            if word not in _FUNCTION_WORDS
            and (others := [w for w in near if w not in self.synonyms.get(word, ())])
        }
        self.names_by_kind = names
        self.names = {name: kind for kind in names.values() for name in kind}
        self.preserving: dict[Edit, float] = {
            lambda words: self._replace(words, self.synonyms): 6,
            self._add_filler: 1.5, self._drop_particle: 2,
            self._respell_number: 2, self._reorder: 3,
        }  # fmt: skip
        self.changing: dict[Edit, float] = {
            self._negate: 2.5,
            lambda words: self._replace(words, self.opposites): 4,
            lambda words: self._replace(words, self.alternatives): 1.5,
            lambda words: self._replace(words, self.names): 4,
            lambda words: self._replace(words, self.related): 3,
            self._change_number: 3, self._swap_roles: 2,
        }  # fmt: skip

    def paraphrase(self, words: Words, times: int) -> Words:
        for _ in range(times):
            words = self._apply_one(self.preserving, words) or words
        return words

    def corrupt(self, words: Words) -> Words | None:
        return self._apply_one(self.changing, words)

    def _apply_one(self, edits: dict[Edit, float], words: Words) -> Words | None:
        results = (edit(words) for edit in self.rng.choices(list(edits), list(edits.values()), k=6))
        return next((new for new in results if new and new != words), None)

    def _random_index(self, words: Words, test: Callable[[str], object]) -> int | None:
        indices = [i for i, word in enumerate(words) if test(word)]
        return self.rng.choice(indices) if indices else None

    def _replace(self, words: Words, choices: Mapping[str, list[str]]) -> Words | None:
        separator = " " if _is_english(words) else ""
        spans = [(i, i + n) for n in (1, 2, 3) for i in range(len(words) - n + 1)]
        if not (matches := [(i, j) for i, j in spans if separator.join(words[i:j]) in choices]):
            return None
        i, j = self.rng.choice(matches)
        return [
            *words[:i],
            *self.rng.choice(choices[separator.join(words[i:j])]).split(),
            *words[j:],
        ]

    def _add_filler(self, words: Words) -> Words:
        if self.rng.random() < 0.5:
            return [self.rng.choice(_OPENERS[_is_english(words)]), *words]
        return [*words, self.rng.choice(_CLOSERS[_is_english(words)])]

    def _drop_particle(self, words: Words) -> Words | None:
        i = self._random_index(words, _PARTICLES.__contains__)
        return None if i is None or len(words) < 4 else words[:i] + words[i + 1 :]

    def _respell_number(self, words: Words) -> Words | None:
        spelled = _NUMBER_WORDS if _is_english(words) else _DIGITS
        both = {str(n): [word] for n, word in enumerate(spelled)}
        return self._replace(words, both | {word: [n] for n, (word,) in both.items()})

    def _reorder(self, words: Words) -> Words | None:
        """怎么 V O to O 怎么 V; A和B to B和A; two clauses changed round; 能…吗 to 能不能…."""
        if len(words) > 2 and words[0] in _QUESTION_WORDS and not {",", "吗"} & set(words):
            return words[2:] + words[:2]
        if (
            i := self._random_index(words[1:-1], {"和", "与", "and", "or"}.__contains__)
        ) is not None:
            return [*words[:i], *words[i : i + 3][::-1], *words[i + 3 :]]
        if words.count(",") == 1:
            return [*words[words.index(",") + 1 :], ",", *words[: words.index(",")]]
        if len(words) > 3 and words[1] in _FRONTABLE:
            return [words[1], words[0], *words[2:]]
        if len(words) > 2 and (ending := "".join(words[-2:])) in ("是什么", "是谁"):
            return [ending[1:], ending[0], *words[:-2]]
        if (
            len(words) > 3
            and words[-1] == "吗"
            and (i := self._random_index(words, _NEGATABLE.__contains__))
        ):
            return [*words[:i], f"{words[i][0]}不{words[i]}", *words[i + 1 : -1]]
        return None

    def _negate(self, words: Words) -> Words | None:
        if re.search(r"(\w)[不没]\1", "".join(words)):
            return None
        if (i := self._random_index(words, _NEGATIONS.__contains__)) is not None:
            return words[:i] + words[i + 1 :]
        if (i := self._random_index(words[1:], _AUXILIARIES.__contains__)) is not None:
            return [*words[: i + 2], "not", *words[i + 2 :]]
        if (i := self._random_index(words, {*_NEGATABLE, "有", "已经", "很"}.__contains__)) is None:
            return None
        negated = {"有": "没有", "已经": "还没", "很": "不"}.get(words[i], f"不{words[i]}")
        return [*words[:i], negated, *words[i + 1 :]]

    def _change_number(self, words: Words) -> Words | None:
        pattern = rf"\d+|^[{_DIGITS[2:]}两](?=.?$)|^(?:{'|'.join(_NUMBER_WORDS[2:])})$"
        if (i := self._random_index(words, re.compile(pattern).search)) is None:
            return None
        kind = _NUMBER_WORDS[2:] if _is_english(words) else _DIGITS[3:]
        new = (
            str(self.rng.randrange(2, 99)) if re.search(r"\d", words[i]) else self.rng.choice(kind)
        )
        return [*words[:i], re.sub(pattern, new, words[i], count=1), *words[i + 1 :]]

    def _swap_roles(self, words: Words) -> Words | None:
        roles = [i for i, w in enumerate(words) if w in self.names or w in self.alternatives]
        if len(roles) < 2 or {"和", "与", "跟", "还是", "、", "and", "or"} & set(words):
            return None
        i, j = sorted(self.rng.sample(roles, 2))
        kinds = self.alternatives.get(words[i]) or self.names[words[i]]
        alike = words[j] in kinds or (words[i] in self.names and words[j] in self.names)
        if not alike or j == i + 1:
            return None
        return [*words[:i], words[j], *words[i + 1 : j], words[i], *words[j + 1 :]]

    def drop_content_word(self, words: Words) -> Words | None:
        """The word may or may not matter."""
        i = self._random_index(words, self.related.__contains__)
        return None if i is None or not 3 <= len(words) <= 9 else words[:i] + words[i + 1 :]


def _substitutions(lines: Iterable[list[list[str]]]) -> dict[str, list[str]]:
    """For each word, the words in the other parts of its lines."""
    others: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        for side in line:
            for word in side:
                others[word] += [w for other in line if other is not side for w in other]
    return {word: choices for word, choices in others.items() if choices}
