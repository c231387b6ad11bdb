"""Shares sections between numpydoc docstrings, so that each parameter is described once."""

import inspect
import re
from types import FunctionType

SUMMARY = ""  # the heading of all that comes before the first section
_ORDER = (SUMMARY, "Parameters", "Attributes", "Returns", "Other Parameters")
_HEADING = re.compile(r"\n\n([A-Z][A-Za-z ]+)\n-+\n")


def sections_of(docstring: str | None) -> dict[str, str]:
    """Return the text under each heading."""
    if not docstring:
        return {}
    summary, *rest = _HEADING.split(inspect.cleandoc(docstring))
    return {SUMMARY: summary} | dict(zip(rest[::2], rest[1::2], strict=True))


def docstring_from(sections: dict[str, str]) -> str:
    """Join sections in numpydoc's order, and leave out the empty ones."""
    headings = [*_ORDER, *(heading for heading in sections if heading not in _ORDER)]
    parts = []
    for heading in filter(sections.get, headings):
        title = "" if heading == SUMMARY else f"{heading}\n{'-' * len(heading)}\n"
        parts.append(title + sections[heading])
    return "\n\n".join(parts)


def _completed(docstring: str | None, parents: str | None) -> str:
    inherited = {name: text for name, text in sections_of(parents).items() if name in _ORDER}
    inherited.pop("Attributes", None)
    return docstring_from(inherited | sections_of(docstring))


def inherit_parameters(kind: type) -> None:
    """Describe the parameters of a class that is called as its parent is."""
    for parent in kind.__mro__[1:]:
        if kind.__doc__ and "Parameters" in sections_of(parent.__doc__):
            kind.__doc__ = _completed(kind.__doc__, parent.__doc__)
        if parent.__doc__ or "__init__" in vars(parent):
            return


def _parameter_names(function: FunctionType) -> list[str]:
    return list(inspect.signature(function).parameters)


def inherit_docstrings(kind: type) -> None:
    """Complete a class's docstrings, and its methods', from those that they override.

    A method takes only the sections that it lacks, and only if its parameters are its parent's.
    """
    if "__init__" not in vars(kind):
        inherit_parameters(kind)
    for name, method in vars(kind).items():
        if name.startswith("_") or not isinstance(method, FunctionType):
            continue
        overridden = next((vars(x)[name] for x in kind.__mro__[1:] if name in vars(x)), None)
        if not isinstance(overridden, FunctionType) or not overridden.__doc__:
            continue
        if _parameter_names(method) == _parameter_names(overridden):
            method.__doc__ = _completed(method.__doc__, overridden.__doc__)
