"""What rnnkit's models share: options, messages, files, statistics, networks and training.

`__init__.pyi` lists what is exported. Each name is imported on first use, so `--help` is quick.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
