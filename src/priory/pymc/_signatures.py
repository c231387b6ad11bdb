"""Signatures for classes whose machinery would otherwise hide what they take."""

import inspect
from typing import Any

# An enumeration is called with a member's value. Its other arguments make new enumerations.
BY_VALUE = inspect.Signature([inspect.Parameter("value", inspect.Parameter.POSITIONAL_OR_KEYWORD)])


class SignatureOfInit:
    """A ``__signature__`` that is that of ``__init__``, for a class and each of its subclasses."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature | None:
        if instance is not None:
            return None
        _, *parameters = inspect.signature(owner.__init__).parameters.values()
        return inspect.Signature(parameters)
