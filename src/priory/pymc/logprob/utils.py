"""PyMC's error for parameters that are out of range."""

__all__ = ["ParameterValueError"]


class ParameterValueError(ValueError):
    """A distribution was given fixed parameters that are out of their range."""
