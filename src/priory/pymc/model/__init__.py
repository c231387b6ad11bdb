"""Models, and in `transform` the functions that make one from another."""

from priory.pymc.model import core, fgraph, transform
from priory.pymc.model.core import *

__all__ = ["core", "fgraph", "transform"]
__all__ += core.__all__
