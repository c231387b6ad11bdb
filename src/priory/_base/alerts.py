"""The warnings that priory gives."""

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


_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def warn(message: str, category: type[PrioryWarning]) -> None:
    """Warn at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
