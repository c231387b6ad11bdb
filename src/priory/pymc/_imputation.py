"""Observations with gaps."""

from typing import Any

import numpy as np

from priory._base.validation import as_numbers
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError
from priory.pymc._model import Model
from priory.pymc._variable import Declaration


def has_gaps(observed: Any) -> bool:
    if isinstance(observed, Expression):
        return False
    gaps = getattr(observed, "isna", lambda: getattr(observed, "mask", False))()
    return bool(np.any(np.asarray(gaps)) or np.isnan(as_numbers("observed", observed)).any())


def impute(model: Model, name: str, declaration: Declaration) -> Expression:
    raise UnsupportedError(f"a missing observation, as in {name!r},")
