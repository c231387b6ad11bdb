"""Every public callable has a real signature, and a numpydoc docstring that agrees with it.

`python -m tests.test_docstrings priory.pymc.gp` lists the faults under one name.
"""

import inspect
import sys
from functools import cached_property

import pytest
from numpydoc.docscrape import get_doc_object
from numpydoc.validate import validate

from tests.public import public_callables

CHECKS = {
    "GL06": "a section that numpydoc does not know",
    "GL07": "sections out of order",
    "GL08": "no docstring",
    "SS01": "no summary",
    "PR01": "a parameter that is not documented",
    "PR02": "a parameter that is not in the signature",
    "PR03": "parameters out of order",
    "PR10": "no space before a parameter's colon",
    "RT01": "no Returns section",
    "YD01": "no Yields section",
}


def hides_its_parameters(thing):
    """Whether it takes any keywords at all, and names none of what it takes."""
    try:
        parameters = inspect.signature(thing).parameters
    except ValueError:  # an exception, which takes a message
        return False
    kinds = {each.kind for name, each in parameters.items() if name not in ("self", "cls")}
    return kinds == {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}


def faults_of(thing):
    if isinstance(thing, property | cached_property):
        return [] if inspect.getdoc(thing) else ["no docstring"]
    errors = validate(get_doc_object(thing))["errors"]
    faults = [message for code, message in errors if code in CHECKS]
    return faults + ["the signature is only (*args, **kwargs)"] * hides_its_parameters(thing)


def faults_under(prefix):
    return [
        f"{name} ({getattr(thing, '__module__', 'a property')}): {fault}"
        for name, thing in public_callables().items()
        if f"{name}.".startswith(f"{prefix}.")
        for fault in faults_of(thing)
    ]


def test_every_public_callable_is_documented():
    assert len(public_callables()) > 1000
    assert faults_under("priory") == []


def undocumented(x):
    """Return x."""
    return x


def opaque(*args, **kwargs):
    """Do nothing.

    Parameters
    ----------
    *args, **kwargs
    """


@pytest.mark.parametrize(("thing", "fault"), [(undocumented, "not documented"), (opaque, "only")])
def test_the_check_can_fail(thing, fault):
    assert any(fault in message for message in faults_of(thing))


if __name__ == "__main__":
    print("\n".join(fault for prefix in sys.argv[1:] for fault in faults_under(prefix)))
