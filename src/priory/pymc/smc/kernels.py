"""PyMC's names for the moves of `sample_smc`. Either gives priory's own, which include both."""

__all__ = ["IMH", "MH"]


class IMH:
    """Independent Metropolis-Hastings."""


class MH:
    """A random walk."""
