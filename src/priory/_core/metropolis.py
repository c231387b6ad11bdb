"""The names under which pickled traces of earlier releases refer to the Metropolis loop."""

from priory._core.samplers.metropolis import *  # noqa: F403
from priory._core.samplers.metropolis import metropolis_steps as walk  # noqa: F401
