"""The batch evaluator: `python -m eval.run`.

`__init__.pyi` lists what is exported. Each name is imported on first use, so `--help` is quick.
"""

from pathlib import Path

import lazy_loader

SAMPLES = Path(__file__).parent / "samples"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
