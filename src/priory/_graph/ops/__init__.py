"""The operations. Importing this package registers every one in `node.OPERATIONS`."""

from priory._graph.ops import (  # noqa: F401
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
