"""PyMC's custom distributions."""

__all__: list[str] = []
