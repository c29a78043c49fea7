"""What rnnkit's models share: devices, recurrent layers, training, model folders, file reading."""

from rnnkit.errors import InputError

__all__ = ["InputError"]
__version__ = "0.1.0"
