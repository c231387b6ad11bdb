"""The distributions that y may have. A `Family` under `@register`, in any module here, is one."""

import importlib
import pkgutil

from priory._estimators.families.base import Family, Observations, Role
from priory._estimators.families.levels import Classes
from priory._estimators.families.registry import (
    candidates,
    family_entry,
    likelihood_names,
    restore_family,
)
from priory._estimators.families.summary import TargetSummary

__all__ = [
    "Classes",
    "Family",
    "Observations",
    "Role",
    "TargetSummary",
    "candidates",
    "family_entry",
    "likelihood_names",
    "restore_family",
]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
