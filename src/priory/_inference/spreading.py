"""Evaluates many points in blocks: here, on threads or on an executor."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, wait
from contextlib import ExitStack, contextmanager

import numpy as np

from priory._base.threads import ThreadPool, one_blas_thread, spans, thread_count
from priory._base.types import Floats

_BLOCK_SECONDS = 0.05  # so that Ctrl-C is soon seen, and a slow function reaches every worker
_WORTH_A_THREAD = 0.001  # seconds
_REMOTE_BLOCKS = 4  # at least, if there is a block's worth of work

Function = Callable[[Floats], Floats]  # from (count, ndim) to (count,)


def check_executor(executor: Executor | None) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor; for Dask, pass client.get_executor()"
        )


def _timed(function: Function, points: Floats) -> tuple[Floats, float]:
    started = time.perf_counter()
    with np.errstate(all="ignore"):
        # Dask may deliver an array at an odd address.
        return function(np.require(points, requirements=["C", "A"])), time.perf_counter() - started


class Spreader:
    """A function of points. How they are cut into blocks does not change its values."""

    def __init__(self, function: Function, pool: Executor | None, n_threads: int) -> None:
        """`n_threads` is 0 for a pool of the user's."""
        self.function, self.pool, self.n_threads = function, pool, n_threads
        self.seconds_each = 0.0  # until it has been timed

    def __call__(self, points: Floats) -> Floats:
        if not self.seconds_each and len(points) > 2:  # the first call may load or compile
            return np.concatenate([self(part) for part in np.split(points, [1, 2])])
        seconds = self.seconds_each * len(points)
        is_shared = self.pool is not None and (not self.n_threads or seconds > _WORTH_A_THREAD)
        fewest = self.n_threads or (_REMOTE_BLOCKS if seconds > _BLOCK_SECONDS else 1)
        size = math.ceil(len(points) / max(fewest if is_shared else 1, seconds / _BLOCK_SECONDS))
        blocks = [points[start:stop] for start, stop in spans(len(points), max(1, size))]
        results = self._shared(blocks) if is_shared else [_timed(self.function, x) for x in blocks]
        if not results:
            return np.empty(0)
        self.seconds_each = max(1e-9, sum(taken for _, taken in results) / len(points))
        return np.concatenate([values for values, _ in results])

    def _shared(self, blocks: list[Floats]) -> list[tuple[Floats, float]]:
        assert self.pool is not None
        futures = []
        try:
            for block in blocks:
                futures.append(self.pool.submit(_timed, self.function, block))
            while wait(futures, _BLOCK_SECONDS, "FIRST_EXCEPTION").not_done:
                for future in futures:
                    if future.done():
                        future.result()  # which raises the function's exception
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def spreading(
    function: Function, is_native: bool, n_jobs: int | None, executor: Executor | None
) -> Iterator[Function]:
    """Give the function, spread over the executor or over threads.

    NumPy's warnings are off, and BLAS has one thread, since the caller's matrices are small.
    """
    check_executor(executor)
    n_threads = thread_count(n_jobs, is_native) if executor is None else 0
    with ExitStack() as stack, np.errstate(all="ignore"), one_blas_thread:
        pool = stack.enter_context(ThreadPool(n_threads)) if n_threads > 1 else executor
        yield Spreader(function, pool, n_threads)
