"""The errors that a user can act on."""

from typing import Any

from rnnkit.messages import Message


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the way out.

    Give it a `Message`, or the id and arguments of one.
    """

    def __init__(self, id: str, /, **arguments: Any) -> None:
        self.message = id if isinstance(id, Message) else Message(id, **arguments)
        super().__init__(self.message)


class DivergedError(InputError):
    """The loss stopped being finite before training had any weights worth keeping."""
