"""The error for what an expression or a model cannot do."""

from collections.abc import Iterable


class UnsupportedError(NotImplementedError, AttributeError):
    """PyMC has this, and `priory.pymc` does not.

    It is a ``NotImplementedError``, and also an ``AttributeError``, so that ``hasattr`` is false
    for a name that is missing.

    Parameters
    ----------
    what : str
        The function, argument or use that is refused.
    way_round : str, default ""
        What to do instead.
    """

    def __init__(self, what: str, way_round: str = "") -> None:
        super().__init__(what, way_round)
        self.what = what
        self.way_round = way_round

    def __str__(self) -> str:
        advice = f"; {self.way_round}" if self.way_round else ""
        return f"{self.what} is not supported by priory.pymc{advice}"


def refuse(function: str, options: Iterable[str]) -> None:
    """Refuse the keyword arguments that a function did not take."""
    if names := list(options):
        raise UnsupportedError(f"the argument {names[0]}= of {function}")
