"""A model and its parts as text, plain or in LaTeX."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from priory._distributions.base import Distribution
from priory._distributions.composed import unexpanded
from priory._graph.array import Expression
from priory._graph.record import Record
from priory.pymc._parents import parents
from priory.pymc._registry import Registry, model_of

if TYPE_CHECKING:
    from rich.table import Table

__all__ = [
    "model_table",
    "str_for_data_var",
    "str_for_dist",
    "str_for_model",
    "str_for_potential_or_deterministic",
]

_FORMATS = ("plain", "latex", "plain_with_params", "latex_with_params")


def _is_latex(formatting: str) -> bool:
    if formatting not in _FORMATS:
        raise ValueError(f"formatting must be 'plain' or 'latex', got {formatting!r}")
    return formatting.startswith("latex")


def _text(words: str, is_latex: bool, command: str = "text") -> str:
    if not is_latex:
        return words
    escaped = re.sub(r"([_$%&#])", r"\\\1", words.strip("$"))
    return f"\\{command}{{{escaped}}}"


def _call(function: str, arguments: Sequence[str], is_latex: bool) -> str:
    return f"{function}({(',~' if is_latex else ', ').join(arguments)})"


def _numbers(x: Expression, is_latex: bool) -> str:
    if x.node.size == 1:
        return f"{x.node.value.item():.3g}"
    return _text("<shared>" if x.follows_data else "<constant>", is_latex)


def _function_of(named: Sequence[Record], is_latex: bool) -> str:
    if not named:
        return _text("<constant>", is_latex)
    return _call("f", [_text(str(x.name), is_latex) for x in named], is_latex)


def _parameter(x: Expression, is_latex: bool) -> str:
    if x.is_random and not model_of(x):
        return _right_side(x, is_latex, True)
    named: list[Any] = parents([x])
    if len(named) == 1 and (x is named[0] or _is_cast_of(x, named[0])):
        return _text(str(named[0].name), is_latex)
    if not named and x.node.is_constant:
        return _numbers(x, is_latex)
    return _function_of(named, is_latex)


def _is_cast_of(x: Expression, named: Record) -> bool:
    return getattr(x.function, "__name__", "") == "astype" and x.inputs[0] is named


def _arguments(distribution: Distribution, is_latex: bool) -> list[str]:
    """Return the parameters and inner distributions, without the zeros that only carry a shape."""
    zeros = getattr(distribution, "zeros", None)
    return [
        _inner(unexpanded(x), is_latex) if isinstance(x, Distribution) else _parameter(x, is_latex)
        for x in getattr(distribution, "printed", distribution.parameters)
        if x is not zeros
    ]


def _inner(distribution: Distribution, is_latex: bool) -> str:
    symbol = _text(type(distribution).__name__, is_latex, "operatorname")
    return _call(symbol, _arguments(distribution, is_latex), is_latex)


def _right_side(x: Any, is_latex: bool, include_params: bool, kind: str | None = None) -> str:
    kind = kind or vars(x).get("kind", "Data")
    symbol = _text(str(kind), is_latex, "operatorname")
    if not include_params:
        return symbol
    if x.is_random:
        arguments = _arguments(x.distribution, is_latex)
    elif kind == "Data":
        arguments = [_numbers(x, is_latex)]
    else:
        arguments = [_function_of(parents(x.inputs), is_latex)]
    return _call(symbol, arguments, is_latex)


def _relation(x: Any, is_latex: bool, kind: str | None = None) -> str:
    if x.is_random or (kind or vars(x).get("kind")) == "Potential":
        return r"\sim" if is_latex else "~"
    return "="


def _line(x: Expression, formatting: str, include_params: bool, kind: str | None = None) -> str:
    is_latex = _is_latex(formatting)
    line = _right_side(x, is_latex, include_params, kind)
    if x.name:
        line = f"{_text(x.name, is_latex)} {_relation(x, is_latex, kind)} {line}"
    return f"${line}$" if is_latex else line


def str_for_dist(dist: Expression, formatting: str = "plain", include_params: bool = True) -> str:
    """Return a random variable as text, such as ``y ~ Normal(f(a, b), 1)``.

    Parameters
    ----------
    dist : tensor
        A model's random variable, or what ``.dist()`` returned.
    formatting : {"plain", "latex"}
    include_params : bool
        Whether to show the arguments as well as the kind.

    Returns
    -------
    str
    """
    if not getattr(dist, "is_random", False):
        raise TypeError(f"dist must be a random variable, got {dist!r}")
    return _line(dist, formatting, include_params)


def str_for_data_var(
    var: Expression, formatting: str = "plain", include_params: bool = True
) -> str:
    """Return a `Data` variable as text.

    Parameters
    ----------
    var : Data
    formatting : {"plain", "latex"}
    include_params : bool
        Whether to show the value, if it is one number, or else a mark for an array.

    Returns
    -------
    str
    """
    return _line(var, formatting, include_params, "Data")


def str_for_potential_or_deterministic(
    var: Expression,
    formatting: str = "plain",
    include_params: bool = True,
    dist_name: str = "Deterministic",
) -> str:
    """Return a named expression as text, such as ``mu = Deterministic(f(a, b))``.

    Parameters
    ----------
    var : tensor
    formatting : {"plain", "latex"}
    include_params : bool
        Whether to show the names that it is computed from.
    dist_name : str
        What to call it. A "Potential" is written with ``~``, and anything else with ``=``.

    Returns
    -------
    str
    """
    return _line(var, formatting, include_params, dist_name)


def str_for_model(model: Registry, formatting: str = "plain", include_params: bool = True) -> str:
    """Return a line for each of a model's data, variables, deterministics and potentials.

    Parameters
    ----------
    model : Model
    formatting : {"plain", "latex"}
    include_params : bool
        Whether to show the arguments as well as the kind.

    Returns
    -------
    str

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     mu = pm.Normal("mu", 0, 10)
    ...     y = pm.Normal("y", 2 * mu, 1, observed=[1, 2])
    >>> print(pm.str_for_model(model))
    mu ~ Normal(0, 10)
     y ~ Normal(f(mu), 1)
    """
    is_latex = _is_latex(formatting)
    every = [*model.data_vars, *model.unobserved_RVs, *model.observed_RVs, *model.potentials]
    rows = [
        (
            _text(str(x.name), is_latex),
            _relation(x, is_latex),
            _right_side(x, is_latex, include_params),
        )
        for x in every
    ]
    if not rows:
        return ""
    if is_latex:
        body = "\\\\".join(f"{name} &{relation} & {side}" for name, relation, side in rows)
        return f"$$\n\\begin{{array}}{{rcl}}\n{body}\n\\end{{array}}\n$$"
    width = max(len(name) for name, _, _ in rows)
    return "\n".join(f"{name:>{width}} {relation} {side}" for name, relation, side in rows)


def _lengths(model: Registry, x: Expression) -> str:
    shape = x.node.shape
    dims = model._dims.get(str(x.name))
    if dims:
        return " × ".join(f"{dim or ''}[{n}]" for dim, n in zip(dims, shape, strict=True))
    return str(list(shape)) if shape else ""


def _table_entry(x: Expression, width: int | None) -> str:
    kind = vars(x).get("kind", "Data")
    if kind != "Deterministic":
        return _right_side(x, False, kind != "Data")
    whole = _function_of(parents(x.inputs), False)
    if width is None or len(whole) <= width:
        return whole
    kept, comma, _ = whole[: width + len("f(")].rpartition(", ")
    return f"{kept}, ...)" if comma else "f(...)"


def model_table(
    model: Registry,
    *,
    split_groups: bool = True,
    truncate_deterministic: int | None = None,
    parameter_count: bool = True,
) -> "Table":
    """Return a `rich` table of each name, its definition and its dimensions.

    Parameters
    ----------
    model : Model
    split_groups : bool
        Whether to sort the rows by kind, and not by when they were declared.
    truncate_deterministic : int, optional
        How many characters to show of a deterministic's inputs.
    parameter_count : bool
        Whether to add a row with the number of unknowns.

    Returns
    -------
    rich.table.Table
        A notebook shows it, and so does ``rich.print``.
    """
    from rich.box import SIMPLE_HEAD
    from rich.table import Column, Table
    from rich.text import Text

    names = Column("Variable", justify="right")
    table = Table(names, "Expression", "Dimensions", box=SIMPLE_HEAD, show_edge=False)
    by_kind = [model.data_vars, model.free_RVs, model.deterministics, model.potentials]
    groups: list[Any] = [*by_kind, model.observed_RVs]
    for group in filter(None, groups if split_groups else [model.named_vars.values()]):
        for x in group:
            name = f"{x.name} {'~' if x.is_random else '='}"
            cells = name, _table_entry(x, truncate_deterministic), _lengths(model, x)
            table.add_row(*map(Text, cells))
        if parameter_count and (group is model.free_RVs or not split_groups):
            count = sum(x.node.size for x in model.free_RVs)
            table.add_row("", "", Text(f"Parameter count = {count}", "italic"))
        table.add_section()
    return table


class Printed:
    """Gives a named part of a model, or a random variable, its forms for a notebook."""

    def str_repr(self: Any, formatting: str = "plain", include_params: bool = True) -> str:
        """Return the definition as text, such as ``y ~ Normal(f(a, b), 1)``.

        Parameters
        ----------
        formatting : {"plain", "latex"}
        include_params : bool
            Whether to show the arguments as well as the kind.

        Returns
        -------
        str
        """
        return _line(self, formatting, include_params)

    def __str__(self: Any) -> str:
        return self.name or repr(self)

    def _repr_latex_(self) -> str:
        return self.str_repr("latex")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.str_repr())
