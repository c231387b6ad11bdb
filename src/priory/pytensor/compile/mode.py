"""PyTensor's choice of a back end, which makes no difference here."""

from typing import Any, Self


class Mode:
    """Accepted wherever PyTensor takes a mode. It changes nothing.

    Parameters
    ----------
    linker : object, optional
        Kept as an attribute, and never read.
    optimizer : object, default "default"
        The same.
    """

    def __init__(self, linker: Any = None, optimizer: Any = "default") -> None:
        self.linker = linker
        self.optimizer = optimizer

    def including(self, *rewrites: str) -> Self:
        """Return this mode as it is, since the rewrites cannot be chosen.

        Parameters
        ----------
        *rewrites : str
            Accepted and ignored.

        Returns
        -------
        Mode
        """
        return self

    excluding = requiring = including


def get_mode(orig_string: str | Mode | None = None) -> Mode:
    """Return the mode of a name. All modes do the same.

    Parameters
    ----------
    orig_string : str or Mode, optional
        A mode is returned as it is, and any name is accepted.

    Returns
    -------
    Mode
    """
    return orig_string if isinstance(orig_string, Mode) else Mode(orig_string)


get_default_mode = get_mode
