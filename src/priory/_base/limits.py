"""Every limit on size. Each is checked before the work starts."""

import os

MAX_WEIGHTS = 10_000_000  # in a network; a chain's workspace takes up to 64 bytes for each
MAX_PARAMETERS = 10_000_000  # in any other target
MAX_DENSE = 10_000  # parameters in a Hessian, covariance or dense metric, which is then 800 MB
MAX_GRAPH_ARRAY = 100_000_000  # entries in one array of a priory.pymc model
MAX_RECORDED_STEPS = 100_000  # operations on arrays while a function is recorded, on all its paths
MAX_RECORDED_BRANCHES = 1000  # tests of the parameters in a recorded function
MAX_RECORDED_NODES = 10_000  # operations that remain of it once its loops have become arrays
MAX_LEVELS = 1000  # of a category in an estimator; rarer ones count as unseen
MAX_SCORES = 64  # levels of an ordered y, as in _core/network/estimator/families.pxi
MAX_TARGETS = 64  # columns of y; likewise
MAX_CLASSES = 1000
MAX_EFFORT = 10_000
MAX_TREE_DEPTH = 30
MAX_CHAINS = 10_000
MAX_COUNT = 2**53  # of steps, draws or epochs


def check_dense(ndim: int, what: str, way_out: str) -> None:
    """Refuse a square matrix over too many parameters."""
    if ndim > MAX_DENSE:
        raise ValueError(
            f"{what} needs a dense matrix over {ndim:,} parameters, "
            f"and the limit is {MAX_DENSE:,}; {way_out}"
        )


def check_memory(n_bytes: int, what: str, way_out: str) -> None:
    """Refuse a result larger than the machine's memory.

    Unix would grant the allocation and kill the process as it filled. Windows refuses it itself.
    """
    if not hasattr(os, "sysconf"):
        return
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if n_bytes > memory:
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, "
            f"and this machine has {memory / 1e9:,.1f} GB; {way_out}"
        )
