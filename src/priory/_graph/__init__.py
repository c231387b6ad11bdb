"""Array expressions as a graph: how they are built, differentiated, rewritten and run."""

from priory._graph import ops  # a node finds its operations by name

__all__ = ["ops"]
