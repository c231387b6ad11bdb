"""PyMC's errors and warnings."""

from priory._base.alerts import PrioryWarning
from priory._distributions.truncated_draws import TruncationError

__all__ = [
    "BlockModelAccessError",
    "DtypeError",
    "ImplicitFreezeWarning",
    "ImputationWarning",
    "IncorrectArgumentsError",
    "NotConstantValueError",
    "SamplingError",
    "ShapeError",
    "ShapeWarning",
    "TraceDirectoryError",
    "TruncationError",
    "UndefinedMomentException",
]


class _Mismatch(Exception):
    def __init__(self, message: str, actual: object = None, expected: object = None) -> None:
        sides = (("got", actual), ("expected", expected))
        stated = ", ".join(f"{word} {value}" for word, value in sides if value is not None)
        super().__init__(f"{message} ({stated})" if stated else message)


class ShapeError(_Mismatch, ValueError):
    """An array, its dimensions or their labels have lengths that do not fit together.

    Parameters
    ----------
    message : str
    actual, expected : optional
        The shape that was found and the one that was needed, which are added to the message.
    """


class DtypeError(_Mismatch, TypeError):
    """An array holds the wrong kind of number.

    Parameters
    ----------
    message : str
    actual, expected : optional
        The dtype that was found and the one that was needed, which are added to the message.
    """


class SamplingError(RuntimeError, ValueError):
    """Sampling cannot start or go on."""


class IncorrectArgumentsError(ValueError):
    """Arguments contradict each other."""


class TraceDirectoryError(ValueError):
    """A folder does not hold a trace."""


class NotConstantValueError(ValueError):
    """An expression is random where a fixed value is needed."""


class BlockModelAccessError(RuntimeError):
    """A variable was declared where no model may be changed."""


class UndefinedMomentException(Exception):
    """A distribution does not have the moment that was asked for."""


class ImputationWarning(PrioryWarning):
    """Missing observations have become unknowns of the model."""


class ImplicitFreezeWarning(PrioryWarning):
    """A trace's draws were kept for a variable whose inputs have changed."""


class ShapeWarning(PrioryWarning):
    """Lengths have changed in a way that may not fit the rest of the model."""
