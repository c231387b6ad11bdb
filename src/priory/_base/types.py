"""Names for the types that recur in signatures."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = (
    int | np.integer | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator
    | np.random.Generator | None
)  # fmt: skip
FilePath: TypeAlias = str | os.PathLike[str]
# All that there is to know of a chain. Every value has at least one axis, so that a loop can update
# it in place.
State: TypeAlias = dict[str, Array]
