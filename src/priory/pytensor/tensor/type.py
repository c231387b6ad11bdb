"""Symbolic inputs, whose values are given to `eval` or to `pytensor.function`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from priory._graph.inputs import Input, TensorType

Lengths = Sequence[int | None]


def tensor(
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    shape: Lengths | None = None,
    broadcastable: Sequence[bool] | None = None,
) -> Input:
    """Return an input of a `shape`, which has None for each length that is not yet known."""
    return TensorType(dtype or float, shape, broadcastable=broadcastable)(name)


def scalar(name: str | None = None, *, dtype: DTypeLike | None = None) -> Input:
    """Return an input with no axes."""
    return tensor(name, dtype=dtype, shape=())


def _maker(kind: str) -> Callable[..., Input]:
    default = _SHAPES[kind]

    def make(
        name: str | None = None, *, dtype: DTypeLike | None = None, shape: Lengths = default
    ) -> Input:
        if len(shape) != len(default):
            raise ValueError(f"a {kind} has {len(default)} axes, and cannot have shape {shape}")
        pairs = zip(shape, default, strict=True)
        return tensor(name, dtype=dtype, shape=[fixed or n for n, fixed in pairs])

    make.__name__, make.__doc__ = kind, f"Return an input of shape {default}."
    return make


def _several(make: Callable[..., Input]) -> Callable[..., Any]:
    def several(*names: Any) -> Any:
        """Return an input for each name, or for each letter of one name, or a number of them."""
        if len(names) == 1:
            names = (None,) * names[0] if isinstance(names[0], int) else tuple(names[0])
        inputs = [make(name) for name in names]
        return inputs[0] if len(inputs) == 1 else inputs

    return several


_SHAPES: dict[str, Lengths] = {
    "scalar": (),
    "vector": (None,),
    "matrix": (None, None),
    "row": (1, None),
    "col": (None, 1),
    **{f"tensor{ndim}": (None,) * ndim for ndim in range(3, 8)},
}
_DTYPES = {"b": "int8", "w": "int16", "i": "int32", "l": "int64", "f": "float32", "d": "float64"}
_MAKERS: dict[str, Callable[..., Input]] = {
    **{kind: _maker(kind) for kind in _SHAPES},
    "scalar": scalar,
    **{
        letter + kind: TensorType(dtype, shape)
        for letter, dtype in _DTYPES.items()
        for kind, shape in _SHAPES.items()
    },
}
_PLURALS = {
    f"{name}s".replace("matrixs", "matrices"): _several(make) for name, make in _MAKERS.items()
}
globals().update(_MAKERS | _PLURALS)
__all__ = ["TensorType", "scalar", "tensor"]
if not TYPE_CHECKING:
    __all__ += [*_MAKERS, *_PLURALS]
