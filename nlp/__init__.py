"""Sentence matching and text generation with small recurrent networks."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nlp.generation.generator import Generator
    from nlp.matching.matcher import Match, Matcher
    from nlp.matching.search import Hit, Index

__all__ = ["Generator", "Hit", "Index", "Match", "Matcher"]

PRETRAINED_DIR = Path(__file__).parent / "pretrained"

_HOMES = {
    "Generator": "nlp.generation.generator",
    "Hit": "nlp.matching.search",
    "Index": "nlp.matching.search",
    "Match": "nlp.matching.matcher",
    "Matcher": "nlp.matching.matcher",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` answers at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'nlp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
