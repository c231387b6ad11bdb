"""Writes the API reference: a page for each public module, from its ``__all__``.

An object is described once, under the shortest module path that exports it. Its other names link
there, and a module that exports nothing new gets no page.
"""

import importlib
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType

from numpydoc.docscrape_sphinx import get_doc_object

import priory

INDENT = "   "


def public_modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def is_ours(thing: object) -> bool:
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "priory"


def exported(module: ModuleType) -> dict[str, object]:
    """Return what is in ``__all__`` or, if there is none, what the module defines."""
    names = vars(module).get("__all__")
    if names is None:
        names = [
            name
            for name, thing in vars(module).items()
            if not name.startswith("_") and getattr(thing, "__module__", None) == module.__name__
        ]
    things = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
    return {name: thing for name, thing in things.items() if not inspect.ismodule(thing)}


def describe_class(name: str, kind: type, paths: dict[int, str]) -> str:
    """Describe a class, with each member of ours that no public base class describes."""
    bases = [base for base in kind.__mro__[1:] if is_ours(base) and id(base) in paths]
    body = []
    if bases:
        body.append(f"Inherits from {', '.join(f':class:`~{paths[id(b)]}`' for b in bases)}.")
    for attribute in dir(kind):
        owner = next((base for base in kind.__mro__ if attribute in vars(base)), None)
        is_inherited = any(owner in base.__mro__ for base in bases)
        if attribute.startswith("_") or is_inherited or not is_ours(owner):
            continue
        member = getattr(kind, attribute)
        if isinstance(member, property | cached_property):
            body.append(f".. autoproperty:: {attribute}")
        elif inspect.isroutine(member) and is_ours(member):  # scikit-learn adds some of its own
            body.append(f".. automethod:: {attribute}")
    if name != kind.__name__:  # autodoc would say only that it is an alias
        directive = "py:class"
        body.insert(0, str(get_doc_object(kind, config={"show_class_members": False})))
    elif issubclass(kind, BaseException):
        directive = "autoexception"
    else:
        directive = "autoclass"
    return f".. {directive}:: {name}\n\n" + textwrap.indent("\n\n".join(body), INDENT)


def describe(name: str, thing: object, paths: dict[int, str]) -> str:
    if is_ours(thing) and inspect.isclass(thing):
        return describe_class(name, thing, paths)
    if is_ours(thing) and callable(thing):
        return f".. autofunction:: {name}"
    if id(type(thing)) in paths:
        note = f"An instance of :class:`~{paths[id(type(thing))]}`."
    elif is_ours(thing):
        note = (inspect.getdoc(thing) or "").partition("\n\n")[0]
    else:
        note = f"``{thing!r}``"
    return f".. py:data:: {name}\n\n{textwrap.indent(note, INDENT)}"


def heading(title: str, rule: str = "=") -> str:
    return f"{title}\n{rule * len(title)}"


def page_of(module: ModuleType, paths: dict[int, str]) -> str | None:
    """Return a module's page, or None if all that it exports is described elsewhere."""
    described = []
    aliases = []
    for name, thing in exported(module).items():
        path = paths[id(thing)]
        if path == f"{module.__name__}.{name}":
            described.append(describe(name, thing, paths))
        else:
            aliases.append(f":obj:`{name} <{path}>`")
    if not described:
        return None
    parts = [
        heading(module.__name__),
        f".. automodule:: {module.__name__}\n{INDENT}:no-index:",
        f".. currentmodule:: {module.__name__}",
        *described,
    ]
    if aliases:
        parts += [heading("Described under another name", "-"), ", ".join(aliases)]
    return "\n\n".join(parts) + "\n"


def all_pages() -> dict[str, str]:
    modules = sorted(public_modules(priory), key=lambda module: module.__name__.count("."))
    things = {
        f"{module.__name__}.{name}": thing
        for module in modules
        for name, thing in exported(module).items()
    }
    paths: dict[int, str] = {}
    for path, thing in things.items():
        paths.setdefault(id(thing), path)
    for path, thing in things.items():  # of two names in one module, prefer the object's own
        home = paths[id(thing)].rpartition(".")[0]
        if path == f"{home}.{getattr(thing, '__name__', '')}":
            paths[id(thing)] = path
    pages = {module.__name__: page_of(module, paths) for module in modules}
    return {name: page for name, page in sorted(pages.items()) if page}


def toctree(names: list[str]) -> str:
    return "\n\n" + f"\n{INDENT}".join([".. toctree::", ":titlesonly:", "", *names]) + "\n"


def write_pages(folder: Path, is_empty: bool) -> None:
    """Write the pages, leaving alone those that have not changed, so that a rebuild is quick."""
    pages = {} if is_empty else all_pages()
    subpackages = [name for name in pages if name.count(".") == 1]
    for package in subpackages:
        if inner := [name for name in pages if name.startswith(f"{package}.")]:
            pages[package] += "\n" + heading("Modules", "-") + toctree(inner)
    pages["index"] = heading("API reference") + toctree(["priory", *subpackages] if pages else [])

    folder.mkdir(exist_ok=True)
    for path in folder.glob("*.rst"):
        if path.stem not in pages:
            path.unlink()
    for name, text in pages.items():
        path = folder / f"{name}.rst"
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
