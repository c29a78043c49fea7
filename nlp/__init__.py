"""Sentence matching and text generation with small recurrent networks.

`__init__.pyi` lists what is exported. Each name is imported on first use, so `--help` is quick.
"""

from pathlib import Path

import lazy_loader

PRETRAINED_DIR = Path(__file__).parent / "pretrained"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
