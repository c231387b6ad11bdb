"""Custom random operations can be imported, and not used."""

from priory.pytensor.graph.op import Op


class RandomVariable(Op):
    """Not supported; give `pm.CustomDist` a function as ``random=``."""
