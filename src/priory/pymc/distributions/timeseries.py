"""PyMC's timeseries distributions."""

__all__: list[str] = []
