"""The warnings that priory gives, and its one error."""

import os
import sys
import warnings


class PrioryWarning(UserWarning):
    """The base of all of priory's warnings."""


class ConvergenceWarning(PrioryWarning):
    """A sampler or optimiser may not have found the answer."""


class DataWarning(PrioryWarning):
    """A table, its labels or its weights were read, but perhaps not as they were meant."""


class NaNDensityWarning(PrioryWarning):
    """A log density was NaN, and was treated as minus infinity."""


class InterruptedWarning(PrioryWarning):
    """Ctrl-C stopped a run, and the result holds what was drawn until then."""


class RecordingError(TypeError, ValueError):
    """A function cannot be recorded, or differs from its recording.

    Its parameters are also its attributes.

    Parameters
    ----------
    reason : str
        What stands in the way.
    file : str
        The path of the source that holds `line`.
    line : int
        That of the statement at fault, or else of the function's definition.
    """

    def __init__(self, reason: str, file: str, line: int) -> None:
        super().__init__(reason, file, line)
        self.reason = reason
        self.file = file
        self.line = line

    def __str__(self) -> str:
        return f"cannot record the function ({self.file}, line {self.line}): {self.reason}"


_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def warn(message: str, category: type[PrioryWarning]) -> None:
    """Warn at the line that called into the package."""
    frame = sys._getframe()
    level = 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)
