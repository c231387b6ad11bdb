"""Finds every callable that a user can reach by a name with no underscore."""

import importlib
import inspect
import pkgutil
from functools import cache, cached_property

import priory


def public_modules(package=priory):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "priory"


def exported(module):
    """A module with no `__all__` exports what it defines."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name, None) for name in module.__all__}
    return {
        name: thing
        for name, thing in vars(module).items()
        if not name.startswith("_") and getattr(thing, "__module__", None) == module.__name__
    }


def members(kind):
    """Yield the name, the object and the defining class of each public method and property."""
    for name in dir(kind):
        owner = next((base for base in kind.__mro__ if name in vars(base)), None)
        if name.startswith("_") or not is_ours(owner):
            continue
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            yield name, member, owner


@cache
def public_callables():
    """Return each once, under the first name that reaches it."""
    found = {}
    for module in public_modules():
        for name, thing in exported(module).items():
            if callable(thing) and is_ours(thing):
                path = f"{module.__name__}.{name}"
                found.setdefault(id(thing), (path, thing))
                for attribute, member, _ in members(thing) if inspect.isclass(thing) else ():
                    key = id(getattr(member, "__func__", member)), getattr(member, "__doc__", None)
                    found.setdefault(key, (f"{path}.{attribute}", member))
    return dict(found.values())
