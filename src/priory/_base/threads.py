"""Runs independent pieces of work on threads."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from priory._base.validation import as_count

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Mapper: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_CGROUP = "/sys/fs/cgroup"
_QUOTA_FILES = "cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"  # version 2, and then 1


def _quota() -> float:
    """Return a container's allowance, in cores.

    joblib.cpu_count reads the same files, but importing it takes longer than a small model's run.
    """
    paths = filter(Path.exists, (Path(_CGROUP, name) for name in _QUOTA_FILES))
    words = [word for path in paths for word in path.read_text(encoding="ascii").split()]
    return int(words[0]) / int(words[1]) if words and words[0].isdigit() else math.inf


def every_core() -> int:
    """Return how many cores this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _quota()))


def usable_cores() -> int:
    """Return its share of them, which joblib and others announce to workers in OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    cores = every_core()
    if share.isdecimal() and int(share) > 0:
        return min(cores, int(share))
    return cores


def thread_count(n_jobs: int | None, parallel: bool = True) -> int:
    """Read `n_jobs`: -1 is every core, -2 all but one; None is our share, if `parallel`."""
    if n_jobs is None:
        return usable_cores() if parallel else 1
    count = as_count("n_jobs", n_jobs, -(2**16), 2**16)
    if count == 0:
        raise ValueError("n_jobs is 0; pass a number of threads, or -1 for every core")
    return count if count > 0 else max(1, every_core() + 1 + count)


@cache
def _blas() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_limiting_blas = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, unless another caller already does.

    The setting is process-wide, and threadpoolctl lets only the thread that changed it change it
    back. So a later caller neither sets nor restores it.
    """
    if not _limiting_blas.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting_blas.release()


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """Put off one Ctrl-C until the block ends. A second one comes through at once."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # Python's handlers run in the main thread alone
        return
    was_pressed = False

    def postpone(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        signal.signal(signal.SIGINT, handler)

    signal.signal(signal.SIGINT, postpone)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if was_pressed:
        signal.raise_signal(signal.SIGINT)


class ThreadPool(ThreadPoolExecutor):
    """A pool that leaves no thread running behind it, wherever Ctrl-C falls.

    The standard one loses track of a thread if it is interrupted while it starts or joins it.
    """

    def __init__(self, n_threads: int) -> None:
        super().__init__(n_threads, "priory")

    def submit(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        with _ctrl_c_postponed():
            return super().submit(function, *args, **options)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with _ctrl_c_postponed():
            super().shutdown(wait, cancel_futures=cancel_futures)


@contextmanager
def mapper(n_threads: int, uses_blas: bool = False) -> Iterator[Mapper]:
    """Give a `map` that keeps order, so that sums do not depend on the number of threads."""
    with one_blas_thread() if uses_blas else nullcontext():
        if n_threads <= 1:
            yield map
            return
        with ThreadPool(n_threads) as pool:
            yield pool.map


@contextmanager
def helped(evaluator: Any, n_threads: int) -> Iterator[None]:
    """Lend an evaluator other threads, up to `n_threads` in all, if it has parts to share out.

    Such an evaluator has `n_parts`, `help` and `dismiss`. Its results do not depend on the help.
    """
    n_helpers = min(n_threads, getattr(evaluator, "n_parts", 1)) - 1
    if n_helpers < 1:
        yield
        return
    with ThreadPool(n_helpers) as pool:
        try:
            for _ in range(n_helpers):
                pool.submit(evaluator.help)
            yield
        finally:
            evaluator.dismiss()


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """Return the (start, stop) pairs that cut `total` items into pieces of at most `size`."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]
