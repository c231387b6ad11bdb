"""The operations. Importing this package registers every one in `node.OPERATIONS`."""

from priory._graph.ops import (
    elementwise,
    indexing,
    linalg,
    movement,
    recurrence,
    reductions,
    scan,
    shortcut,
)

__all__ = [
    "elementwise",
    "indexing",
    "linalg",
    "movement",
    "recurrence",
    "reductions",
    "scan",
    "shortcut",
]
