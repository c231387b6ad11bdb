"""PyMC's transforms."""

__all__: list[str] = []
