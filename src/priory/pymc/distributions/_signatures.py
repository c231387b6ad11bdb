"""Shows each distribution's own parameters, and the keywords that all share, in `help`.

A distribution's docstring describes only the parameters of its `distribution_from`. The rest of
the class's docstring, and all of those of `dist` and `distribution_from`, are made from that.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from inspect import Parameter, Signature
from typing import Any

from priory._distributions.docstrings import SUMMARY, docstring_from, sections_of

LENGTHS = ("shape", "size")

_NAME = """\
name : str
    What the variable is called. No other in the model may have this name."""

# In the order of the keywords of `Variable.__init__`.
_SHARED = """\
shape : int or tuple of int, optional
    The variable's shape. By default `dims`, the observations or the parameters give it.
size : int or tuple of int, optional
    In place of `shape`: that shape without the axes of one event, such as a vector's.
dims : str or sequence of str, optional
    The name of each axis. The model's `coords` give their lengths and labels.
observed : array_like or Data, optional
    The observations, which make the variable a likelihood. Missing entries become unknowns, and
    the call then returns a Deterministic that joins them to the others.
initval : tensor_like or {"support_point", "prior"}, optional
    Where samplers start: at this value, at a point well inside the support, which is the default,
    or at a draw.
testval : tensor_like, optional
    An older name for `initval`.
transform : Transform or None, optional
    A change of variables for samplers, such as ``pm.distributions.transforms.ordered``. It comes
    after the default one. None turns that off, unless `default_transform` is passed.
default_transform : Transform or None, optional
    In place of the transform that the support chooses, such as the log for positive numbers.
    With None, samplers work on the variable's own scale.
total_size : int or sequence of int, optional
    If `observed` is a minibatch, the whole data's length along its first axes. The log likelihood
    is scaled up to match.
model : Model, optional
    The model that gains the variable; by default, that of the enclosing ``with`` block."""

_LENGTHS_OF_DIST = """\
shape, size : int or tuple of int, optional
    The shape of a draw, or that shape without the axes of one event. Pass at most one."""

_STATED_LENGTHS = {
    "shape": "shape : tuple, optional\n    The lengths of the variable's axes, if any are stated.",
    "size": "size : tuple, optional\n    Those without the axes of one event, if they are stated.",
}


def _signature(parameters: Iterable[Parameter]) -> Signature:
    """Annotations are left out: their aliases would spread over many lines of `help`."""
    by_kind = sorted(parameters, key=lambda parameter: parameter.kind)
    return Signature([parameter.replace(annotation=Parameter.empty) for parameter in by_kind])


def _lines(*texts: str | None) -> str:
    return "\n".join(filter(None, texts))


def _leading(name: str) -> Parameter:
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD)


def named_parameters(method: Callable[..., Any]) -> list[Parameter]:
    """Return a function's parameters without `self`, `cls`, `name` and ``**options``."""
    every = inspect.signature(method).parameters.values()
    return [x for x in every if x.name not in ("self", "cls", "name", "options")]


def document_class(kind: type, own: Sequence[Parameter], shared: Sequence[Parameter]) -> None:
    """Put `name` before a distribution's own parameters, and the shared keywords after them."""
    kind.__signature__ = _signature([_leading("name"), *own, *shared])  # type: ignore[attr-defined]
    if sections := sections_of(kind.__doc__):
        sections["Parameters"] = _lines(_NAME, sections.get("Parameters"))
        sections["Other Parameters"] = _lines(_SHARED, sections.get("Other Parameters"))
        kind.__doc__ = docstring_from(sections)


def document_dist(
    dist: Callable[..., Any], own: Sequence[Parameter], sections: dict[str, str]
) -> None:
    """Put `shape` and `size` after the own parameters, which `sections` describe, of a `dist`."""
    lengths = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in LENGTHS]
    dist.__signature__ = _signature([_leading("cls"), *own, *lengths])  # type: ignore[attr-defined]
    described = _lines(sections.get("Parameters"), _LENGTHS_OF_DIST)
    dist.__doc__ = docstring_from(sections | {"Parameters": described})


def document_distribution_from(
    function: Callable[..., Any], accepted: Iterable[str], own_text: str, returns: str
) -> None:
    """Describe a `distribution_from`, from its class's description of the parameters."""
    lengths = [_STATED_LENGTHS[name] for name in accepted if name in LENGTHS]
    sections = {
        SUMMARY: "Return the nameless distribution that PyMC's arguments describe.",
        "Parameters": _lines(own_text, *lengths),
        "Returns": returns,
    }
    function.__doc__ = docstring_from(sections)
