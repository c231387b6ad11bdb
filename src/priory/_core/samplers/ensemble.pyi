from collections.abc import Callable, Sequence

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats

class Stream:
    has_spare: bool
    spare: float
    def __init__(self, bit_generator: np.random.BitGenerator) -> None: ...

class Move:
    n_splits: int
    shuffles: bool
    def check(self, n_walkers: int, ndim: int) -> None: ...

class Stretch(Move):
    def __init__(self, a: float) -> None: ...

class Differential(Move):
    def __init__(self, gamma: float, sigma: float) -> None: ...

class Snooker(Move):
    def __init__(self, gamma: float) -> None: ...

class Walk(Move):
    def __init__(self, n_helpers: int) -> None: ...

class KernelDensity(Move):
    def __init__(self, bandwidths: Floats) -> None: ...

class Gaussian(Move):
    def __init__(self, root: Floats, mode: str, log_factor: float, next_axis: Array) -> None: ...

class Ensemble:
    n_done: int
    def __init__(
        self,
        evaluator: Evaluator,
        n_walkers: int,
        moves: Sequence[Move],
        weights: Floats,
        stream: Stream,
        if_nan: Callable[[Floats], float],
    ) -> None: ...
    def advance(
        self,
        coords: Floats,
        log_prob: Floats,
        thin: int,
        chain: Floats,
        log_probs: Floats,
        accepted: Array,
    ) -> None: ...
