"""From strings to vectors, and one pair at a time."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from eval import SAMPLES
from eval.data import UnavailableError
from eval.results import Context, Result
from eval.speed.onnx import onnx_session
from eval.speed.timing import Runner, has, peers_note, race
from nlp import Matcher
from nlp.normalize import normalize
from nlp.sequences import batches_by_length
from rnnkit import open_table

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MANY, _FEW = 20_000, 400  # sentences a round: for an LSTM, and for a transformer

Encode = Callable[[list[str]], object]


def matching_speed(context: Context) -> list[Result]:
    source, texts = _sentences(context)
    matcher = Matcher.load(device="cpu")
    transformers = minilm() if has("sentence_transformers") else {}

    def bulk(encode: Encode, count: int) -> Runner:
        def run() -> int:
            encode(texts[:count])
            return len(texts[:count])

        return run

    def one_by_one(job: Encode, count: int) -> Runner:
        return lambda: len([job(texts[i : i + 2]) for i in range(0, 2 * count, 2)])

    lstms = {"rnnkit": matcher.encode} | plain_lstms(matcher)
    encoding = {name: bulk(encode, _MANY) for name, encode in lstms.items()}
    encoding |= {name: bulk(encode, _FEW) for name, encode in transformers.items()}
    pair = {"rnnkit": one_by_one(lambda two: matcher.match(*two), 1000)}
    pair |= {name: one_by_one(encode, 30) for name, encode in transformers.items()}
    length = np.mean([len(text) for text in texts[:_MANY]])
    about = f"Distinct {source}, {length:.0f} characters on average, on the CPU."
    return [
        Result(
            "Speed of encoding",
            f"From strings to vectors. {about} The plain LSTMs have the matcher's shape and use "
            f"its tokens. MiniLM is {MINILM}.{peers_note()}",
            race(encoding, "sentences"),
        ),
        Result(
            "Speed of one pair",
            "rnnkit gives its verdict; MiniLM only encodes.",
            race(pair, "pairs"),
        ),
    ]


def _sentences(context: Context) -> tuple[str, list[str]]:
    try:
        frame = open_table(context.data.file("pairs/atec/test.tsv")).read()
        source, texts = "ATEC test sentences", [*frame.iloc[:, 0], *frame.iloc[:, 1]]
    except UnavailableError:
        frame = open_table(SAMPLES / "loan_pairs.tsv").read()
        halves = {*frame.iloc[:, 0], *frame.iloc[:, 1]}
        source, texts = (
            "sample sentences, joined in twos",
            [a[:6] + b for a, b in product(halves, halves)],
        )
    return source, np.random.default_rng(0).permutation(sorted(set(texts))).tolist()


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
        cut = matcher.vocabulary.tokenize([normalize(text) for text in texts])
        batches = map(cut.take, batches_by_length(cut.lengths, 256, 8192))
        return [run(batch.padded().clip(0), batch.lengths) for batch in batches]

    runs: dict[str, Callable[[np.ndarray, np.ndarray], object]] = {
        "nn.LSTM, packed, float32": lambda ids, n: network(torch.tensor(ids), torch.tensor(n)),
        "nn.LSTM, unmasked, bfloat16": lambda ids, _: halved(torch.tensor(ids)),
    }
    if has("onnxruntime", "onnx"):
        session = onnx_session(network, {"ids": torch.ones(1, 8, dtype=torch.long)}, False, True)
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
    from sentence_transformers import SentenceTransformer

    try:
        model = SentenceTransformer(MINILM, device="cpu")
    except OSError as error:
        raise UnavailableError(f"Could not load {MINILM} from Hugging Face.") from error
    forms: dict[str, Encode] = {
        "MiniLM in sentence-transformers": model.encode,
        "MiniLM, bfloat16": copy.deepcopy(model).bfloat16().encode,
    }
    if has("onnxruntime", "onnx"):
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
