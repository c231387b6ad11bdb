"""PyTensor's flags. All but `floatX` concern its back ends, and make no difference here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from priory._graph.errors import UnsupportedError

_DEFAULTS = {
    "allow_gc": True,
    "base_compiledir": "",
    "blas__ldflags": "",
    "cast_policy": "custom",
    "compiledir": "",
    "compute_test_value": "off",
    "cxx": "",
    "device": "cpu",
    "exception_verbosity": "low",
    "floatX": "float64",
    "gcc__cxxflags": "",
    "linker": "auto",
    "mode": "Mode",
    "numba__cache": True,
    "numba__fastmath": True,
    "on_opt_error": "warn",
    "on_unused_input": "raise",
    "openmp": False,
    "optimizer": "o4",
    "optimizer_excluding": "",
    "optimizer_including": "",
    "optimizer_verbose": False,
    "profile": False,
    "warn_float64": "ignore",
}


class Config:
    """Any flag can be set. Arithmetic is in float64, whatever `floatX` says."""

    floatX: str

    def __init__(self) -> None:
        vars(self).update(_DEFAULTS)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "floatX" and value not in ("float16", "float32", "float64"):
            raise ValueError(f"floatX must be 'float64', 'float32' or 'float16', got {value!r}")
        vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        raise UnsupportedError(f"pytensor.config.{name}")

    @contextmanager
    def change_flags(
        self, flags: Mapping[str, Any] | None = None, /, **more: Any
    ) -> Iterator[None]:
        """Set flags within a ``with`` block, or within a decorated function.

        Parameters
        ----------
        flags : dict, optional
            The new values, by name.
        **more
            Further flags, as keywords.

        Yields
        ------
        None
            On leaving the block, the earlier values are put back.
        """
        changes = {**(flags or {}), **more}
        before = dict(vars(self))
        try:
            for name, value in changes.items():
                setattr(self, name, value)
            yield
        finally:
            for name in changes:
                vars(self).pop(name, None)
            vars(self).update({name: before[name] for name in changes if name in before})

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {value!r}" for name, value in sorted(vars(self).items()))


config = Config()
