"""The operations. Importing this package registers every one in `node.OPERATIONS`."""

from priory._graph.ops import (
    elementwise,
    incomplete,
    indexing,
    linalg,
    movement,
    ordering,
    recurrence,
    reductions,
    scan,
    shortcut,
)

__all__ = [
    "elementwise",
    "incomplete",
    "indexing",
    "linalg",
    "movement",
    "ordering",
    "recurrence",
    "reductions",
    "scan",
    "shortcut",
]
