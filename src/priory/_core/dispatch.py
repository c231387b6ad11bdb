"""Chooses the instruction set at import, and loads its kernels on first use."""

import importlib
import importlib.util
import os
from functools import cache
from types import ModuleType

from priory._core.cpu import widest_level

_LEVELS = ("baseline", "avx2", "avx512")
AVAILABLE = tuple(  # a development build has only one of them
    level
    for level in _LEVELS[: widest_level() + 1]
    if importlib.util.find_spec(f"priory._core.normal_{level}_float64")
)


def _choose() -> str:
    ceiling = os.environ.get("PRIORY_SIMD", "").strip().lower() or _LEVELS[-1]
    if ceiling not in _LEVELS:
        raise ImportError(f"PRIORY_SIMD is {ceiling!r}; unset it, or use one of {_LEVELS}")
    allowed = [level for level in AVAILABLE if _LEVELS.index(level) <= _LEVELS.index(ceiling)]
    if not allowed:
        raise ImportError(
            "priory was built with -Dcpu=this, for wider instructions than this CPU or PRIORY_SIMD "
            "allows; build it again without that option"
        )
    return allowed[-1]


INSTRUCTION_SET = _choose()


@cache  # importing a loaded module again takes microseconds, which one row's prediction feels
def _load(name: str, instruction_set: str, dtype: str) -> ModuleType:
    return importlib.import_module(f"priory._core.{name}_{instruction_set}_{dtype}")


def kernel(name: str, dtype: str = "float64") -> ModuleType:
    """Return the build of a kernel module for the chosen instruction set and this precision."""
    return _load(name, INSTRUCTION_SET, dtype)
