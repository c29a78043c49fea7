"""Rule-based data augmentation: small edits that keep a sentence's meaning, or change it.

A sentence is a list of words. An edit gives a new list, or None where it does not apply.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Mapping

from nlp.normalize import normalize
from nlp.pretrained.general_recipe.lexicon import Lexicon
from nlp.tokenizer import HANZI, has_hanzi, segmenter

Words = list[str]
Edit = Callable[[Words], Words | None]

_OPENERS = {
    False: """请问 请问一下 你好, 您好, 我想问一下 想问下 问一下, 麻烦问下, 那个, 那 谁知道
    你好,请问 大家好, 亲, 求助, 嗯, 在吗, 您好,我想咨询一下 不好意思, 打扰一下, 客服你好, 有谁知道
    请教一下, 老师好, 哈喽, 我想知道 麻烦问一下 对了, 各位,""".split(),
    True: """hi,|hello,|hey|please|so|well,|excuse me,|quick question,|ok,|um,|sorry,|hi there,|
    good morning,|hello team,|just wondering,|sorry to bother you,|hi, could you help me?|by the
    way,|can anyone tell me,|i was wondering,|dear support,""".split("|"),
}
_CLOSERS = {
    False: "啊 呢 呀 哦 吧 ,谢谢 ,急 ,麻烦了 谢谢 ,谢谢啦 ,在线等 ,求解答 ,多谢 ,拜托了".split(),
    True: ", please|, thanks|please|then|. thank you|pls|thx|. thanks in advance".split("|"),
}
_PARTICLES = {
    *'的了啊呢呀吧啦很请就都还,"《》',
    *"一下 一个 这个 到底 比较 一些 the a an that just please really some".split(),
}
_NEGATABLE = set("是 能 会 要 想 在 可 用 到 对 可以 喜欢 需要 知道 支持 应该 愿意".split())
_FRONTABLE = set("今天 明天 昨天 现在 为什么 怎么 什么时候".split())
_NEGATIONS = set("不 没 别 不要 not never don't".split())
_NEGATED = {
    **{f"{verb}n't": verb for verb in "is are was were does did has have could should".split()},
    **{"can't": "can", "cannot": "can", "won't": "will", "without": "with", "没有": "有"},
    **{"不能": "能", "不是": "是", "不会": "会", "不想": "想", "不用": "要", "无法": "可以"},
}
_AUXILIARIES = set("is are was were am can will should does did do has have could would".split())
_DIGITS = "零一二三四五六七八九十"
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten".split()
_QUESTION_WORDS = ["怎么", "如何", "怎样", "为什么", "哪里", "什么时候", "可以", "能"]
_JOINS = {"和", "与", "跟", "还是", "、", "and", "or"}


def split(text: str) -> Words:
    if not has_hanzi(text):
        return re.findall(r"\w+(?:['.:,-]\w+)*|\S", text)
    return [word for word in segmenter().cut(text, HMM=False) if word != " "]


def join(words: Words) -> str:
    return normalize(re.sub(f" (?=[,.?!{HANZI}])|(?<=[{HANZI}]) ", "", " ".join(words)))


def _is_english(words: Words) -> bool:
    return not has_hanzi("".join(words))


class Editor:
    def __init__(self, lexicon: Lexicon, rng: random.Random) -> None:
        self.lexicon, self.rng = lexicon, rng
        self.noise: dict[Edit, float] = {
            self._mistype: 3, self._add_filler: 3, self._mix_scripts: 1,
            lambda words: self._replace(words, lexicon.synonyms): 4,
        }  # fmt: skip
        self.preserving = self.noise | {
            lambda words: self._replace(words, lexicon.synonyms): 8,
            self._drop_particle: 4, self._respell_number: 3, self._reorder: 6,
        }  # fmt: skip
        self.changing: dict[Edit, float] = {
            self._negate: 2.5,
            lambda words: self._replace(words, lexicon.contrasts): 7,
            lambda words: self._replace(words, lexicon.names): 4,
            lambda words: self._replace(words, lexicon.related): 3,
            self._change_number: 3, self._swap_roles: 4,
            self._replace_rare_word: 1.5, self._add_content_word: 1.5,
        }  # fmt: skip

    def add_noise(self, text: str) -> str:
        """As another person might type it: with a typo, filler, a synonym or a foreign word."""
        words = self._apply_one(self.noise, split(text))
        return join(words) if words else text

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
        new = self.rng.choice(choices[separator.join(words[i:j])])
        return [*words[:i], *new.split(), *words[j:]]

    def _mistype(self, words: Words) -> Words | None:
        """A hanzi of the same sound, or a letter dropped, doubled, or swapped with the next."""
        i = self._random_index(words, lambda w: w.isalpha() and len(w) > (4 if w.isascii() else 1))
        if i is None:
            return None
        word = words[i]
        if word.isascii():
            at = self.rng.randrange(1, len(word) - 1)
            a, b = word[at], word[at + 1]
            typo = word[:at] + self.rng.choice([b, b, a, b + a, b + a, a + a + b]) + word[at + 2 :]
        else:
            at = self.rng.randrange(len(word))
            typo = word.replace(word[at], self.rng.choice(self.lexicon.same_sound(word[at])), 1)
        return None if typo in self.lexicon.words else [*words[:i], typo, *words[i + 1 :]]

    def _mix_scripts(self, words: Words) -> Words | None:
        return self._replace(words, self.lexicon.glosses)

    def _add_filler(self, words: Words) -> Words:
        english, draw = _is_english(words), self.rng.random()
        opener = self.rng.choice(_OPENERS[english]).split() if draw < 0.65 else []
        closer = self.rng.choice(_CLOSERS[english]).split() if draw > 0.5 else []
        return opener + words + closer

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
        if len(words) > 2 and words[-2] in _QUESTION_WORDS[:3] and words[-1] not in "办样了":
            return words[-2:] + words[:-2]
        if (i := self._random_index(words[1:-1], _JOINS.__contains__)) is not None:
            return [*words[:i], *words[i : i + 3][::-1], *words[i + 3 :]]
        if words.count(",") == 1:
            return [*words[words.index(",") + 1 :], ",", *words[: words.index(",")]]
        if len(words) > 3 and words[1] in _FRONTABLE:
            return [words[1], words[0], *words[2:]]
        if len(words) > 2 and (ending := "".join(words[-2:])) in ("是什么", "是谁"):
            return [ending[1:], ending[0], *words[:-2]]
        if words[-1] == "吗" and (i := self._random_index(words, _NEGATABLE.__contains__)):
            return [*words[:i], f"{words[i][0]}不{words[i]}", *words[i + 1 : -1]]
        return None

    def _negate(self, words: Words) -> Words | None:
        if re.search(r"([^\x00-\x7f])[不没]\1|^(?:is|are|can|do|does|did) ", " ".join(words)):
            return None  # a yes-or-no question asks much the same when it is negated
        if (i := self._random_index(words, _NEGATIONS.__contains__)) is not None:
            return words[:i] + words[i + 1 :]
        if (i := self._random_index(words, _NEGATED.__contains__)) is not None:
            return [*words[:i], _NEGATED[words[i]], *words[i + 1 :]]
        if (i := self._random_index(words[1:], _AUXILIARIES.__contains__)) is not None:
            contracted = [new for new, verb in _NEGATED.items() if verb == words[i + 1]]
            negated = self.rng.choice([f"{words[i + 1]} not", *contracted])
            return [*words[: i + 1], *negated.split(), *words[i + 2 :]]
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
        """Two names, or two things of one kind, change places."""
        names, contrasts = self.lexicon.names, self.lexicon.contrasts
        roles = [i for i, word in enumerate(words) if word in names or word in contrasts]
        alike = [
            (i, j)
            for i in roles
            for j in roles
            if j > i + 1
            and ({words[i], words[j]} <= names.keys() or words[j] in contrasts.get(words[i], ()))
        ]
        if not alike or {"是", "is", *_JOINS} & set(words):
            return None
        i, j = self.rng.choice(alike)
        return [*words[:i], words[j], *words[i + 1 : j], words[i], *words[j + 1 :]]

    def _replace_rare_word(self, words: Words) -> Words | None:
        """Teachers blur rare words and characters together, and would call such a pair the same."""
        if (i := self._random_index(words, self.lexicon.is_rare)) is None:
            return None
        word, others = words[i], self.rng.sample(self.lexicon.rare, 30)
        new = min(others, key=lambda w: (w.isascii() != word.isascii(), abs(len(w) - len(word))))
        return [*words[:i], new, *words[i + 1 :]]

    def _add_content_word(self, words: Words) -> Words | None:
        i = self._random_index(words, self.lexicon.related.__contains__)
        if i is None or len(words) > 8:  # in a longer sentence, one more word may not matter
            return None
        new = self.rng.choice(self.lexicon.related[words[i]])
        at = i + self.rng.randrange(2)
        return [*words[:at], self.rng.choice(self.lexicon.related.get(new, [new])), *words[at:]]
