"""Chooses the instruction set at import, and loads its kernels on first use."""

import importlib
import os
from functools import cache
from types import ModuleType

from priory._core.cpu import widest_level

_LEVELS = ("baseline", "avx2", "avx512")
AVAILABLE = _LEVELS[: widest_level() + 1]


def _choose() -> str:
    ceiling = os.environ.get("PRIORY_SIMD", "").strip().lower() or _LEVELS[-1]
    if ceiling not in _LEVELS:
        raise ImportError(f"PRIORY_SIMD is {ceiling!r}; unset it, or use one of {_LEVELS}")
    return ceiling if ceiling in AVAILABLE else AVAILABLE[-1]


INSTRUCTION_SET = _choose()


@cache  # importing a loaded module again takes microseconds, which one row's prediction feels
def _load(name: str, instruction_set: str, dtype: str) -> ModuleType:
    return importlib.import_module(f"priory._core.{name}_{instruction_set}_{dtype}")


def kernel(name: str, dtype: str = "float64") -> ModuleType:
    """Return the build of a kernel module for the chosen instruction set and this precision."""
    return _load(name, INSTRUCTION_SET, dtype)
