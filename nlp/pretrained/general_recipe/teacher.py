"""The transformer that `general` learns from. Only rebuilding the model needs it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nlp.sequences import batches_by_length
from rnnkit.device import choose_device, training_dtype
from rnnkit.errors import InputError
from rnnkit.io.write import replacing
from rnnkit.nn.checkpoint import fingerprint

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Teacher:
    """Encoding is the slow part of the recipe, so each list's vectors are kept in `cache`."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        try:
            from transformers import AutoModel, AutoTokenizer
        except ImportError as error:
            raise InputError('Rebuilding general needs: pip install ".[peers]"') from error
        device = choose_device()
        model = AutoModel.from_pretrained(TEACHER).to(device, training_dtype(device, "lstm"))
        return AutoTokenizer.from_pretrained(TEACHER), model.eval()

    def encode(self, texts: list[str]) -> np.ndarray:
        path = self.cache / f"{fingerprint(TEACHER, texts)[:24]}.npy"
        if not path.exists():
            vectors = self._encode(texts)
            with replacing(path) as new:
                np.save(new, vectors)
        return np.load(path)

    @torch.inference_mode()
    def _encode(self, texts: list[str]) -> np.ndarray:
        tokenizer, model = self._loaded
        tokens = tokenizer(texts)["input_ids"]
        vectors = np.empty((len(texts), model.config.hidden_size), np.float16)
        for rows in batches_by_length(np.array([len(t) for t in tokens]), 256, 768):
            batch = tokenizer.pad({"input_ids": [tokens[i] for i in rows]}, return_tensors="pt")
            batch = batch.to(model.device)
            states, mask = model(**batch).last_hidden_state, batch["attention_mask"][..., None]
            vectors[rows] = ((states.float() * mask).sum(1) / mask.sum(1)).cpu().numpy()
        return vectors
