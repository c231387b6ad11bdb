"""PyMC's mass matrices, which are left out: warm-up learns the metric."""

from typing import NoReturn

from priory._graph.errors import UnsupportedError


def __getattr__(name: str) -> NoReturn:
    raise UnsupportedError(
        f"quadpotential.{name}", 'leave it out, or pass init="jitter+adapt_full" for a dense metric'
    )
