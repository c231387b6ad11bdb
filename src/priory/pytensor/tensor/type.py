"""Symbolic inputs, whose values are given to `eval` or to `pytensor.function`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from priory._graph.docstrings import described, numpydoc
from priory._graph.inputs import Input, TensorType

Lengths = Sequence[int | None]

_NAME = "name : str, optional\nBy which `eval` and a function can be given its value."


def tensor(
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    shape: Lengths | None = None,
    broadcastable: Sequence[bool] | None = None,
) -> Input:
    """Return a symbolic input: an array whose value is given later.

    Parameters
    ----------
    name : str, optional
        By which `eval` and a function can be given its value.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.
    shape : sequence of int or None, optional
        The lengths, with None for each that is not yet known. This or `broadcastable` is needed.
    broadcastable : sequence of bool, optional
        In place of `shape`: True for a length of 1, and False for an unknown one.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> X = pt.tensor("X", shape=(None, 2))
    >>> X.sum(axis=1).eval({X: [[1, 2], [3, 4]]})
    array([3., 7.])
    """
    return TensorType(dtype or float, shape, broadcastable=broadcastable)(name)


def scalar(name: str | None = None, *, dtype: DTypeLike | None = None) -> Input:
    """Return a symbolic input with no axes.

    Parameters
    ----------
    name : str, optional
        By which `eval` and a function can be given its value.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.

    Returns
    -------
    TensorVariable, shape ()
    """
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

    parameters = [
        _NAME,
        "dtype : dtype, optional\nWidened to bool, int64 or float64; by default, float64.",
        f"shape : sequence of int or None, default {default}\n"
        "The lengths, with None for each that is not yet known.",
    ]
    doc = numpydoc(f"Return a symbolic input of shape ``{default}``.", parameters, "TensorVariable")
    return described(make, kind, __name__, doc)


def _typed(name: str, dtype: str, shape: Lengths) -> TensorType:
    """Return a type that passes for a function, such as `dvector`."""
    declared = TensorType(dtype, shape)
    summary = f"Return a symbolic input of dtype {declared.dtype} and shape ``{shape}``."
    if declared.dtype != dtype:
        summary += f"\n\nIts name asks for {dtype}, which is widened."
    return described(declared, name, __name__, numpydoc(summary, [_NAME], "TensorVariable"))


def _plural(name: str) -> str:
    return name.replace("matrix", "matrices") if name.endswith("matrix") else f"{name}s"


def _several(singular: str, make: Callable[..., Input]) -> Callable[..., Any]:
    def several(*names: Any) -> Any:
        if len(names) == 1:
            names = (None,) * names[0] if isinstance(names[0], int) else tuple(names[0])
        inputs = [make(name) for name in names]
        return inputs[0] if len(inputs) == 1 else inputs

    doc = numpydoc(
        f"Return several symbolic inputs, each as `{singular}` makes it.",
        [
            "*names : str or int\nA name for each. A lone string gives an input for each of its "
            "letters,\nand a lone int that many inputs with no name."
        ],
        "list of TensorVariable\nA single input comes without the list.",
    )
    return described(several, _plural(singular), __name__, doc)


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
        letter + kind: _typed(letter + kind, dtype, shape)
        for letter, dtype in _DTYPES.items()
        for kind, shape in _SHAPES.items()
    },
}
_PLURALS = {_plural(name): _several(name, make) for name, make in _MAKERS.items()}
globals().update(_MAKERS | _PLURALS)
__all__ = ["TensorType", "scalar", "tensor"]
if not TYPE_CHECKING:
    __all__ += [*_MAKERS, *_PLURALS]
