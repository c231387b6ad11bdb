"""Signatures for classes whose machinery would otherwise hide what they take."""

import inspect
from enum import EnumType
from typing import Any


class CalledByValue(EnumType):
    """The type of an enumeration whose signature is ``(value)``, as each Python shows another."""

    __signature__ = inspect.signature(lambda value: None)


class SignatureOfInit:
    """A ``__signature__`` that is that of ``__init__``, for a class and each of its subclasses."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature | None:
        if instance is not None:
            return None
        _, *parameters = inspect.signature(owner.__init__).parameters.values()
        return inspect.Signature(parameters)
