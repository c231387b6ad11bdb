"""PyMC's truncated distributions."""

__all__: list[str] = []
