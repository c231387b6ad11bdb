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
_WORTH_A_THREAD = 0.001  # seconds of work, below which it stays in this thread
_REMOTE_BLOCKS = 4  # at least, if there is a block's worth of work
_TIMED_POINTS = 100  # after which the function's cost is taken as known
_GROWTH = 4  # of the calls until then
_CALLS_IN_A_BLOCK = 4  # a block takes at least as long as this many calls of one point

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


class BlockwiseFunction:
    """A function of points. How they are cut into blocks does not change its values."""

    def __init__(self, function: Function, pool: Executor | None, n_threads: int | None) -> None:
        """`n_threads` is None for a pool of the user's."""
        self.function = function
        self.pool = pool
        self.n_threads = n_threads
        self.n_timed = 0  # points
        self.seconds_each = self.seconds_for_one = 0.0

    def __call__(self, points: Floats) -> Floats:
        # The first blocks are few and small, since they show how long the function takes.
        results = [np.empty(0)]
        while len(points):
            is_known = self.n_timed >= _TIMED_POINTS
            count = len(points) if is_known else max(1, (self.n_timed - 1) * _GROWTH)
            results.append(self._in_blocks(points[:count]))
            points = points[count:]
        return np.concatenate(results)

    def _in_blocks(self, points: Floats) -> Floats:
        seconds = self.seconds_each * len(points)
        # A call may have a cost of its own, which must stay a small part of a block's.
        n_blocks = seconds / max(_BLOCK_SECONDS, _CALLS_IN_A_BLOCK * self.seconds_for_one)
        if self.n_threads is None:
            is_shared = True
            if n_blocks > 1:
                n_blocks = max(n_blocks, _REMOTE_BLOCKS)
        else:
            is_shared = self.n_threads > 1 and seconds > _WORTH_A_THREAD
            if is_shared:
                n_blocks = max(n_blocks, self.n_threads)
        size = math.ceil(len(points) / max(1, n_blocks))
        blocks = [points[start:stop] for start, stop in spans(len(points), size)]
        results = self._shared(blocks) if is_shared else [_timed(self.function, x) for x in blocks]
        self.seconds_each = sum(taken for _, taken in results) / len(points)
        self.n_timed += len(points)
        if self.n_timed <= 2:  # the second call counts, since the first may load or compile
            self.seconds_for_one = self.seconds_each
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
def blockwise(
    function: Function, is_native: bool, n_jobs: int | None, executor: Executor | None
) -> Iterator[Function]:
    """Give the function, spread over the executor or over threads.

    NumPy's warnings are off, and BLAS has one thread, since the caller's matrices are small.
    """
    check_executor(executor)
    n_threads = thread_count(n_jobs, is_native) if executor is None else None
    with ExitStack() as stack, np.errstate(all="ignore"), one_blas_thread():
        pool = executor
        if n_threads is not None and n_threads > 1:
            pool = stack.enter_context(ThreadPool(n_threads))
        yield BlockwiseFunction(function, pool, n_threads)
