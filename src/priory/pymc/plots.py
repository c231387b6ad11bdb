"""ArviZ's plots, which are imported when one is first used."""

from typing import Any

from priory.pymc._reports import of_arviz as _of_arviz


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _of_arviz(name)
