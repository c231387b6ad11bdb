"""An older name for `linalg`."""

from functools import partial

from priory.pytensor._recording import missing_from
from priory.pytensor.tensor import linalg
from priory.pytensor.tensor.linalg import *  # noqa: F403

solve_lower_triangular = partial(linalg.solve_triangular, lower=True)
solve_upper_triangular = partial(linalg.solve_triangular, lower=False)
__getattr__ = missing_from(__name__)
