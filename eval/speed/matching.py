"""The matcher's speed: encoding beside other engines, de-duplicating, and reporting."""

from __future__ import annotations

import copy
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import nlp
from eval import SAMPLES
from eval.data import UnavailableError
from eval.results import Context, Result
from eval.speed import harness
from eval.speed.harness import Runner, installed, onnx_session, race
from nlp import Matcher, normalize_checked, read_pairs
from rnnkit import open_table, read_text

_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MANY, _FEW = 20_000, 400  # sentences a round: for an LSTM, and for a transformer
_CHECKED = 10_000  # kept texts that are searched exactly, to estimate what the graph missed
_REPORTED = (100_000, 1_000_000)

Encode = Callable[[list[str]], object]


def encoder_runner(encode: Encode, texts: list[str]) -> Runner:
    def run() -> int:
        encode(texts)
        return len(texts)

    return run


def races(context: Context) -> list[Result]:
    source, texts = _short_sentences(context)
    matcher = Matcher.load(device="cpu")
    transformers = minilm() if installed("sentence_transformers") else {}

    def one_by_one(job: Encode, count: int) -> Runner:
        return lambda: len([job(texts[i : i + 2]) for i in range(0, 2 * count, 2)])

    lstms = {"rnnkit": matcher.encode} | plain_lstms(matcher)
    bulk = {name: encoder_runner(encode, texts[:_MANY]) for name, encode in lstms.items()}
    bulk |= {name: encoder_runner(encode, texts[:_FEW]) for name, encode in transformers.items()}
    pair = {"rnnkit": one_by_one(lambda two: matcher.match(*two), 1000)}
    pair |= {name: one_by_one(encode, 30) for name, encode in transformers.items()}
    length = np.mean([len(text) for text in texts[:_MANY]])
    bulk_method = (
        f"From strings to vectors. Distinct {source}, {length:.0f} characters on average, on the "
        "CPU. The plain LSTMs have the matcher's shape and use its tokens. MiniLM is "
        f"{_MINILM}.{harness.peers_note()}"
    )
    pair_method = "rnnkit gives its verdict; MiniLM only encodes."
    return [
        Result("Speed of encoding", bulk_method, race(bulk, "sentences")),
        Result("Speed of one pair", pair_method, race(pair, "pairs")),
    ]


def _short_sentences(context: Context) -> tuple[str, list[str]]:
    try:
        frame = open_table(context.data.file("pairs/atec/test.tsv")).read()
        source = "ATEC test sentences"
        texts = {*frame.iloc[:, 0], *frame.iloc[:, 1]}
    except UnavailableError:
        frame = open_table(SAMPLES / "loan_pairs.tsv").read()
        source = "sample sentences, joined in twos"
        texts = {a[:6] + b for a, b in product({*frame.iloc[:, 0], *frame.iloc[:, 1]}, repeat=2)}
    return source, np.random.default_rng(0).permutation(sorted(texts)).tolist()


class _PlainEncoder(torch.nn.Module):
    def __init__(self, matcher: Matcher) -> None:
        super().__init__()
        shape = matcher.shape
        self.embedding = torch.nn.Embedding(len(matcher.vocabulary), shape.embedding)
        self.lstm = torch.nn.LSTM(
            shape.embedding, shape.hidden, batch_first=True, bidirectional=True
        )

    def forward(self, ids: torch.Tensor, lengths: torch.Tensor | None = None) -> torch.Tensor:
        if lengths is None:
            states = self.lstm(self.embedding(ids))[0]
        else:
            packed = pack_padded_sequence(self.embedding(ids), lengths, True, enforce_sorted=False)
            states = pad_packed_sequence(self.lstm(packed)[0], True)[0]
        return torch.cat([states.amax(1), states.mean(1)], 1)


def plain_lstms(matcher: Matcher) -> dict[str, Encode]:
    """The other engines that rnnkit could have used. Only the first pays for masking."""
    network = _PlainEncoder(matcher).eval()
    halved = copy.deepcopy(network).bfloat16()

    @torch.no_grad()
    def encode(run: Callable[[np.ndarray, np.ndarray], object], texts: list[str]) -> object:
        tokens = matcher.vocabulary.tokenize(normalize_checked(texts, "texts"))
        batches = map(tokens.take, nlp.batches_by_length(tokens.lengths, 256, 8192))
        return [run(batch.padded().clip(0), batch.lengths) for batch in batches]

    runs: dict[str, Callable[[np.ndarray, np.ndarray], object]] = {
        "nn.LSTM, packed, float32": lambda ids, n: network(torch.tensor(ids), torch.tensor(n)),
        "nn.LSTM, unmasked, bfloat16": lambda ids, _: halved(torch.tensor(ids)),
    }
    if installed("onnxruntime", "onnx"):
        session = onnx_session(network, {"ids": torch.ones(1, 8, dtype=torch.long)}, any_shape=True)
        runs["The LSTM in ONNX Runtime, unmasked, float32"] = lambda ids, _: session.run(
            None, {"ids": ids}
        )
    return {name: partial(encode, run) for name, run in runs.items()}


class _Pooled(torch.nn.Module):
    def __init__(self, transformer: torch.nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states = self.transformer(input_ids=input_ids, attention_mask=attention_mask)[0]
        return (states * attention_mask[..., None]).sum(1) / attention_mask.sum(1, keepdim=True)


def minilm() -> dict[str, Encode]:
    """MiniLM in each engine that is installed, the fastest last."""
    from sentence_transformers import SentenceTransformer

    try:
        model = SentenceTransformer(_MINILM, device="cpu")
    except OSError as error:
        raise UnavailableError(f"Could not load {_MINILM} from Hugging Face.") from error
    forms: dict[str, Encode] = {
        "MiniLM in sentence-transformers": model.encode,
        "MiniLM, bfloat16": copy.deepcopy(model).bfloat16().encode,
    }
    if installed("onnxruntime", "onnx"):
        tokenize = partial(
            model.tokenizer, padding=True, truncation=True, return_token_type_ids=False
        )
        example = dict(tokenize(["one", "two or three"], return_tensors="pt"))
        session = onnx_session(_Pooled(model[0].auto_model), example, int8=True, any_shape=True)

        def in_onnx(texts: list[str]) -> object:
            texts = sorted(texts, key=len)
            batches = (
                tokenize(texts[i : i + 32], return_tensors="np") for i in range(0, len(texts), 32)
            )
            return [session.run(None, dict(batch)) for batch in batches]

        forms["MiniLM in ONNX Runtime, int8"] = in_onnx
    return forms


def _distinct_sentences(folder: Path | None, count: int) -> list[str]:
    """From every set of sentences in the data folder; where those run out, two are joined."""
    texts: set[str] = set()
    for file in folder.glob("pairs/*/*.tsv") if folder else ():
        texts.update(t for line in read_text(file).splitlines()[1:] for t in line.split("\t")[:2])
    for file in folder.glob("open/*.txt") if folder else ():
        texts.update(read_text(file).splitlines())
    distinct = sorted(set(normalize_checked(filter(str.strip, texts), "--data-dir")))
    if len(distinct) < count // 2:
        raise UnavailableError(
            f"It needs {count // 2:,} sentences in --data-dir. See docs/data.md."
        )
    rng = np.random.default_rng(0)
    joined = rng.integers(len(distinct), size=(max(0, count - len(distinct)), 2))
    distinct += [f"{distinct[i]},{distinct[j]}" for i, j in joined]
    return [distinct[i] for i in rng.permutation(len(distinct))[:count]]


def _timed_dedupe(texts: list[str]) -> tuple[dict[str, float], list[str]]:
    seconds, duplicates = harness.timed(lambda: Matcher.load("general", "cpu").dedupe(texts))
    row = {"seconds": seconds, "removed": float(len(duplicates.removed))} | harness.peak_memory()
    return row, [texts[i] for i in duplicates.kept.index]


def dedupe(context: Context, count: int = 100_000) -> list[Result]:
    texts = _distinct_sentences(context.data.folder, count)
    row, kept = harness.in_fresh_process(_timed_dedupe, texts)

    # A miss is a kept text for which exact search finds a match among those kept before it.
    matcher = Matcher.load("general", "cpu")
    vectors = matcher.encode_normalized(kept)
    checked = np.random.default_rng(0).choice(len(kept), _CHECKED, replace=False)
    near, _ = nlp.nearest(vectors[checked], vectors, nlp.CANDIDATES, nlp.MIN_COSINE, checked)
    i, j = np.nonzero(near >= 0)
    a, b = ([kept[n] for n in side] for side in (checked[i], near[i, j]))
    matches = matcher.compare_normalized(a, b)[0] >= nlp.default_threshold(matcher)
    missed = len(set(i[matches])) / _CHECKED * len(kept)
    row["percent_of_exact_search"] = 100 * row["removed"] / (row["removed"] + missed)
    method = (
        f"Matcher.dedupe on {count:,} distinct Chinese and English sentences, on the CPU. What it "
        f"missed is estimated by searching exactly for {_CHECKED:,} of the rows that it kept."
    )
    return [Result(f"De-duplicating {count:,} sentences", method, {"general": row})]


dedupe_million = partial(dedupe, count=1_000_000)


def report_million(context: Context) -> list[Result]:
    pairs = read_pairs(context.data.file("pairs/atec/train.tsv"))
    rng, rows = np.random.default_rng(context.seed), {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in _REPORTED:
            with (path := Path(scratch, "pairs.tsv")).open("w", encoding="utf-8") as file:
                file.write("text_a\ttext_b\tlabel\n")
                for n, i in enumerate(rng.integers(len(pairs), size=count).tolist()):
                    mark = chr(0x4E00 + n % 1009) + chr(0x4E00 + n // 1009)
                    file.write(f"{pairs.a[i]}{mark}\t{pairs.b[i]}{mark}\t{pairs.labels[i]:.0f}\n")
            arguments = ["--data", path, "--out", scratch, "--device", context.device]
            rows[f"{count:,} pairs"] = harness.run_python("-m", "eval.run", *arguments)
    method = (
        "python -m eval.run --data FILE with general, from start to exit, predictions written. "
        "The pairs are ATEC's, each made distinct by two more characters."
    )
    return [Result("Reporting on a million pairs", method, rows)]
