"""The error that a user can act on."""


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the way out."""
