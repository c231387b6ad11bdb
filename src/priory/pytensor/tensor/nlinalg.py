"""An older name for `linalg`."""

from priory.pytensor._recording import missing_from
from priory.pytensor.tensor.linalg import *  # noqa: F403

__getattr__ = missing_from(__name__)
