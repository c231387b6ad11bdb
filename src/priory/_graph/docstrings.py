"""Names, signatures and numpydoc docstrings for the functions that factories make.

An *entry* is one item of a section: its heading, and then any lines that describe it.
"""

import inspect
from collections.abc import Callable, Iterable
from inspect import Parameter, Signature
from typing import Any, TypeVar

from priory._graph.node import Node
from priory._graph.ops.elementwise import Elementwise

Function = TypeVar("Function", bound=Callable[..., Any])

# The entries of parameters that mean the same in many functions.
COMMON = {
    "axis": "axis : int or tuple of int, optional\nThe axes to reduce; by default, all of them.",
    "keepdims": "keepdims : bool, default False\nWhether each reduced axis stays, with length 1.",
    "dtype": "dtype : dtype, optional\nWidened to bool, int64 or float64.",
    "name": "name : str, optional\nA name for the result.",
    "shape": "shape : int or sequence of int",
}


def numpydoc(summary: str, parameters: Iterable[str], returns: str = "", example: str = "") -> str:
    """Return a docstring, from the entries of the parameters and that of the result."""
    sections = {
        "Parameters": "\n".join(entry.replace("\n", "\n    ") for entry in parameters),
        "Returns": returns.replace("\n", "\n    "),
        "Examples": example,
    }
    filled = [f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([summary, *filled])


def described(
    function: Function, name: str, module: str, doc: str, signature: Signature | None = None
) -> Function:
    """Let a function pass for one that was written in `module`. The `name` may have a class."""
    function.__name__ = name.rpartition(".")[2]
    function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = doc
    if signature is not None:
        vars(function)["__signature__"] = signature
    return function


def name_of(rule: Callable[..., Node]) -> str:
    return rule.name if isinstance(rule, Elementwise) else rule.__name__


def by_position(names: Iterable[str]) -> Signature:
    """Return the signature of a function that takes no keywords."""
    return Signature([Parameter(name, Parameter.POSITIONAL_ONLY) for name in names])


def signature_of(rule: Callable[..., Node]) -> Signature:
    """Return a rule's signature without its annotations, since users never hold a node."""
    if isinstance(rule, Elementwise):
        n_inputs = len(rule.rules)
        return by_position(["x"] if n_inputs == 1 else ["a", "b", "c"][:n_inputs])
    parameters = inspect.signature(rule).parameters.values()
    return Signature([each.replace(annotation=Parameter.empty) for each in parameters])


def entries_of(rule: Callable[..., Node]) -> list[str]:
    """Return an entry for each of a rule's parameters, as far as its name and type say."""
    if isinstance(rule, Elementwise):
        return [f"{', '.join(signature_of(rule).parameters)} : tensor_like"]
    return [
        f"{name} : tensor_like"
        if each.annotation in (Node, Node | None)
        else COMMON.get(name, name)
        for name, each in inspect.signature(rule).parameters.items()
    ]
