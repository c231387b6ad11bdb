"""Functions that make a new model from another, which stays as it is."""

from priory.pymc.model.transform import basic, conditioning, optimization
from priory.pymc.model.transform.basic import *
from priory.pymc.model.transform.conditioning import *
from priory.pymc.model.transform.optimization import *

__all__ = ["basic", "conditioning", "optimization"]
__all__ += basic.__all__
__all__ += conditioning.__all__
__all__ += optimization.__all__
