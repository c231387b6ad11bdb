"""PyMC's censored distributions."""

__all__: list[str] = []
