"""The distributions that y may have. `candidates` says which of them suit a given y."""

from typing import Any

from priory._estimators.families.base import Family, Observations, Role
from priory._estimators.families.continuous import NormalMixture, Student
from priory._estimators.families.correlated import CorrelatedNormal
from priory._estimators.families.counts import NegativeBinomial
from priory._estimators.families.levels import Classes, Ordinal

__all__ = ["Classes", "Family", "Observations", "Role", "family_entry", "restore_family"]

_SAVED_AS: dict[str, type[Family]] = {
    "student": Student,
    "normal_mixture": NormalMixture,
    "negative_binomial": NegativeBinomial,
    "ordinal": Ordinal,
    "correlated_normal": CorrelatedNormal,
    "classes": Classes,
}


def family_entry(family: Family) -> dict[str, Any]:
    """Return a file's record of a family."""
    (kind,) = (name for name, saved in _SAVED_AS.items() if type(family) is saved)
    return {"kind": kind, "settings": family.entry()}


def restore_family(entry: dict[str, Any]) -> Family:
    return _SAVED_AS[entry["kind"]].restore(entry["settings"])
