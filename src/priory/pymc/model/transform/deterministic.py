"""PyMC moves Deterministics between models here, as PyTensor graphs. That is left out."""

from typing import NoReturn

from priory._graph.errors import UnsupportedError


def __getattr__(name: str) -> NoReturn:
    raise UnsupportedError(
        f"pymc.model.transform.deterministic.{name}",
        "leave Deterministics out with sample(var_names=), and use pm.compute_deterministics",
    )
