"""Finds families: by their name in a saved file, by a `likelihood`, or by the values of y."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from priory._estimators.families.base import Family
from priory._estimators.families.summary import TargetSummary
from priory._estimators.protocols import Header

_Class = TypeVar("_Class", bound=type[Family])

REGISTRY: dict[str, type[Family]] = {}  # by saved name


def register(saved_name: str) -> Callable[[_Class], _Class]:
    """Make a family known to the estimators. Files hold `saved_name`, so it may never change."""

    def add(family_class: _Class) -> _Class:
        if saved_name in REGISTRY:
            raise ValueError(f"{REGISTRY[saved_name].__name__} is already saved as {saved_name!r}")
        REGISTRY[saved_name] = family_class
        return family_class

    return add


def family_entry(family: Family) -> Header:
    """Return a file's record of a family."""
    saved_names = {family_class: name for name, family_class in REGISTRY.items()}
    return {"kind": saved_names[type(family)], "settings": family.entry()}


def restore_family(entry: Header) -> Family:
    return REGISTRY[entry["kind"]].restore(entry["settings"])


def _by_likelihood() -> dict[str, type[Family]]:
    return {name: each for each in REGISTRY.values() for name in each.likelihoods}


def likelihood_names() -> tuple[str, ...]:
    """Return the values that the regressor's `likelihood` may have."""
    return ("auto", *sorted(_by_likelihood()))


def candidates(target: TargetSummary, likelihood: str) -> Sequence[Family]:
    """Return the families to try for one column of y, the simplest first; or say why none suits."""
    if likelihood == "auto":
        classes = sorted(REGISTRY.values(), key=lambda each: each.complexity)
        return [family for each in classes for family in each.automatic_forms(target)]
    families = _by_likelihood()[likelihood].named_forms(target, likelihood)
    families[0].check_extras(target.observed)
    outside = target.y[~families[0].in_support(target.y)]
    if len(outside):
        advice = "use 'hurdle' or 'auto'" if target.lowest == 0 else "use 'auto'"
        raise ValueError(
            f"y has {outside[0]:g}, which likelihood={likelihood!r} cannot give; {advice}"
        )
    return families
