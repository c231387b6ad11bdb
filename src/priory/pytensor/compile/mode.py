"""PyTensor's choice of a back end, which makes no difference here."""

from typing import Any, Self


class Mode:
    """Accepted wherever PyTensor takes a mode."""

    def __init__(self, linker: Any = None, optimizer: Any = "default") -> None:
        self.linker = linker
        self.optimizer = optimizer

    def including(self, *rewrites: str) -> Self:
        return self

    excluding = requiring = including


def get_mode(orig_string: str | Mode | None = None) -> Mode:
    """Return the mode of a name."""
    return orig_string if isinstance(orig_string, Mode) else Mode(orig_string)


get_default_mode = get_mode
