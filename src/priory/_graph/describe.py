"""Prints how an expression was computed."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from priory._graph.node import Node, Operation
from priory._graph.numpy_rules.arithmetic import identity
from priory._graph.record import Known, Record


def _operands(arguments: Iterable[Any]) -> Iterator[Record | Node]:
    for argument in arguments:
        if isinstance(argument, Record | Node):
            yield argument
        elif isinstance(argument, tuple):
            yield from _operands([argument.record] if type(argument) is Known else argument)


def _is_input(record: Record) -> bool:
    return record.function is identity and not record.inputs


def _label(item: Record | Node) -> str:
    if isinstance(item, Node):
        return str(item.value) if item.is_constant and not item.shape else repr(item)
    if item.is_random:
        return str(getattr(item, "kind", "random"))
    rule = item.function
    name = rule.name if isinstance(rule, Operation) else getattr(rule, "__name__", "function")
    return "input" if _is_input(item) else name.strip("_")


def debugprint(
    graph_like: Any,
    depth: int = -1,
    print_type: bool = False,
    file: TextIO | str | None = None,
    **options: Any,
) -> Any:
    """Print each expression as a tree, with a shared branch once.

    Parameters
    ----------
    graph_like : TensorVariable, list of them, or Function
    depth : int, default -1
        How many levels to show; -1 for all.
    print_type : bool, default False
        Whether to show each dtype and shape.
    file : file or "str", optional
        Where to write; by default, to standard output. With "str", the text is returned.
    **options
        Accepted and ignored. They concern PyTensor's own graphs.

    Returns
    -------
    str or None

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> pytensor.dprint(pt.exp(pt.scalar("x")) + 1)
    add [id 0]
      exp [id 1]
        input [id 2] 'x'
      1 [id 3]
    """
    roots = getattr(graph_like, "outputs", graph_like)
    roots = list(roots) if isinstance(roots, list | tuple) else [roots]
    numbers: dict[Record | Node, int] = {}
    lines = []
    stack = [(root, 0) for root in reversed(roots)]
    while stack:
        item, level = stack.pop()
        is_new = item not in numbers
        number = numbers.setdefault(item, len(numbers))
        line = f"{'  ' * level}{_label(item)} [id {number}]"
        if isinstance(item, Record):
            if print_type and hasattr(item, "type"):
                line += f" {item.type}"
            if item.name:
                line += f" {item.name!r}"
            if is_new and level + 1 != depth and not _is_input(item):
                law = getattr(item, "distribution", None)
                below = law.parameters if law else (*item.arguments, *item.options.values())
                stack += [(x, level + 1) for x in reversed(list(_operands(below)))]
        lines.append(line)
    text = "".join(f"{line}\n" for line in lines)
    if isinstance(file, str):
        return text
    (file or sys.stdout).write(text)
    return None
