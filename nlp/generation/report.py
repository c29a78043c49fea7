"""What training a generator came to."""

from __future__ import annotations

from dataclasses import dataclass

from nlp.generation.copying import Copies
from nlp.generation.ngram import MOST_COUNTED


@dataclass(frozen=True)
class Report:
    characters: int  # trained on
    held_out: int
    bits: float  # a character, on the held-out text
    ngram_order: int
    ngram_bits: float
    copies: Copies  # in a sample at the default settings

    def __str__(self) -> str:
        gain = 1 - self.bits / max(self.ngram_bits, 1e-9)
        part = f" counted on {MOST_COUNTED:,} of them" if self.characters > MOST_COUNTED else ""
        verdict = (
            f"{gain:.0%} better"
            if gain > 0
            else "no better: try more text, more time or a base model"
        )
        return (
            f"Trained on {self.characters:,} characters. On {self.held_out:,} held out, it spends "
            f"{self.bits:.3f} bits a character, against {self.ngram_bits:.3f} for a Kneser-Ney "
            f"{self.ngram_order}-gram model{part}. That is {verdict}.\n{self.copies}\n"
        )
