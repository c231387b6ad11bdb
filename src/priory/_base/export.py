"""Hands draws to ArviZ."""

import importlib
import sys
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

from priory._base.types import Array


def from_extra(module: str) -> ModuleType:
    """Import ArviZ, or a package that comes with it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError("this needs ArviZ; install priory with its `arviz` extra") from error


def to_inference_data(groups: Mapping[str, Mapping[str, Array]], **labels: Any) -> Any:
    """Return ArviZ's container for these groups; `labels` are its `coords` and `dims`."""
    arviz = from_extra("arviz")
    plain = {name: dict(group) for name, group in groups.items() if group}
    # Each version accepts the other's form of the call and builds nonsense from it.
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**plain, **labels)
    return arviz.from_dict(plain, **labels)


@cache
def installed_version(package: str) -> str | None:
    """Return a package's version without importing it, or None if it is not installed."""
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def arviz_version() -> str | None:
    """Return the version of ArviZ, or of its base package, without importing either."""
    if (version := getattr(sys.modules.get("arviz"), "__version__", None)) is not None:
        return str(version)
    for package in ("arviz", "arviz_base"):
        if sys.modules.get(package, ...) is None:  # how an import is blocked
            return None
        if (version := installed_version(package)) is not None:
            return version if package == "arviz" else max(version, "1.0")
    return None


def uses_data_tree() -> bool:
    """Whether ArviZ's container is xarray's `DataTree`, as it is from version 1."""
    return not (arviz_version() or "0.").startswith("0.")


def is_container_loaded() -> bool:
    """Whether the class of ArviZ's container has been imported already."""
    if sys.modules.get("xarray") is None:
        return False
    return uses_data_tree() or hasattr(sys.modules.get("arviz"), "InferenceData")
