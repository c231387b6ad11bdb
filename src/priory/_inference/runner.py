"""Runs chains in short chunks: here, on threads or on an executor, with progress and Ctrl-C.

Chains stop at the same *marks* but do not wait for each other. The last mark that all have passed
is the checkpoint, which is what an interrupted run returns. They wait only at their sampler's
`restart_step`, where a hopeless chain is restarted.
"""

import bisect
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import partial
from typing import NamedTuple

import numpy as np

from priory._base.target import Target
from priory._base.threads import ThreadPool, thread_count
from priory._base.types import Array, Floats, State
from priory._inference.blockwise import check_executor
from priory._inference.chain import Record, Sampler, advance, record_from
from priory._inference.progress import Progress
from priory._inference.rescue import restart_hopeless

_LOCAL_SECONDS = 0.05  # that a chunk should take, so that Ctrl-C is soon seen
_REMOTE_SECONDS = 1.0  # longer, because the target travels with each chunk
_GROWTH = 50  # at most, from one chunk's steps to the next's
_POLL_SECONDS = 0.05  # between looks at Ctrl-C, while other threads work


class Chain(NamedTuple):
    """A chain to run, and the arrays that take its draws."""

    sampler: Sampler
    target: Target
    draws: Floats
    stats: dict[str, Array]

    def record(self, start: int, stop: int) -> Record:
        kept = slice(self.sampler.kept(start), self.sampler.kept(stop))
        stats = {name: values[kept] for name, values in self.stats.items()}
        return record_from(self.sampler, start, self.draws[kept], stats)


Watcher = Callable[[int, Chain, int], None]  # takes a chain's number, it, and its count of draws


Chunk = Callable[[], tuple[State, Record]]  # a call of `advance`, which pickles


def _timed(chunk: Chunk) -> tuple[State, Record, float]:
    started = time.perf_counter()
    state, record = chunk()
    return state, record, time.perf_counter() - started


class Run:
    """Takes chains from a common step to step `total`.

    `checkpoint` is their states at a common step. It is valid whatever `finish` raises. With
    `watch`, the chains take turns in this thread, and it is called after each draw.
    """

    def __init__(
        self,
        chains: Sequence[Chain],
        states: Sequence[State],
        total: int,
        watch: Watcher | None = None,
    ) -> None:
        self.watch = watch
        self.chains = chains
        self.total = total
        self.checkpoint = list(states)
        self.step = [int(states[0]["step"][0])] * len(chains)
        self.latest = list(states)
        self.restart_step = chains[0].sampler.restart_step if len(chains) > 1 else 0
        self.stride = chains[0].sampler.thin if watch else 1  # the steps of the newest chunk
        self.marks = [self._mark_after(self.step[0])]
        self.passed: dict[int, dict[int, State]] = {}  # by mark and chain, after the checkpoint
        self.halt = np.zeros(1, bool)
        self.is_remote = False  # whether chunks run on the user's executor, and share no memory

    def finish(
        self, n_jobs: int | None, executor: Executor | None, progress: bool | None, label: str
    ) -> None:
        check_executor(executor)
        native = all(c.target._is_native and c.sampler.is_native for c in self.chains)
        self.n_cores = thread_count(n_jobs, native)
        n_threads = min(self.n_cores, len(self.chains))
        self.bar = Progress(progress, (self.total - self.step[0]) * len(self.chains), label)
        try:
            if executor is not None:
                self.is_remote = True
                self._submit_all(executor)
            elif self.watch or (n_threads == 1 and not native):
                self._take_turns()
            else:
                # Even one native chain gets a thread, which leaves this one free to see Ctrl-C.
                with ThreadPool(n_threads) as pool:
                    self._submit_all(pool)
        finally:
            self.bar.close()

    def _mark_after(self, step: int) -> int:
        mark = min(self.total, step + self.stride)
        return self.restart_step if step < self.restart_step < mark else mark

    def _next_chunk(self, index: int) -> Chunk:
        chain = self.chains[index]
        step = self.step[index]
        stop = self.marks[bisect.bisect_right(self.marks, step)]
        chunk = partial(advance, chain.sampler, chain.target, self.latest[index], stop)
        if self.is_remote:
            return chunk
        # Cores that no chain is using help with the large terms of those that are left.
        n_threads = max(1, self.n_cores // len(self._unfinished()))
        return partial(chunk, chain.record(step, stop), self.halt, n_threads)

    def _unfinished(self) -> list[int]:
        return [index for index, step in enumerate(self.step) if step < self.total]

    def _receive(self, index: int, state: State, record: Record, seconds: float) -> list[int]:
        """Take in a finished chunk, and return the chains that can now go further."""
        start, stop = self.step[index], int(state["step"][0])
        if self.is_remote:
            destination = self.chains[index].record(start, stop)
            destination.draws[...] = record.draws
            for name, values in record.stats.items():
                destination.stats[name][...] = values
        self.step[index] = stop
        self.latest[index] = state
        arrived = self.passed.setdefault(stop, {})
        arrived[index] = state
        ready = [] if stop == self.restart_step else [index]
        if len(arrived) == len(self.chains):
            states = [arrived[chain] for chain in range(len(self.chains))]
            if stop == self.restart_step:
                volumes = list(map(self.chains[0].sampler.log_volume, states))
                states = restart_hopeless(states, volumes)
                self.latest = list(states)
                ready = list(range(len(states)))
            self.checkpoint = states
            del self.passed[stop]
        if stop == self.marks[-1] < self.total:
            if not self.watch:
                wanted = _REMOTE_SECONDS if self.is_remote else _LOCAL_SECONDS
                fitting = (stop - start) * wanted / max(seconds, 1e-9)
                self.stride = max(1, int(min(_GROWTH * self.stride, fitting)))
            self.marks.append(self._mark_after(stop))
        self.bar.add(stop - start)
        if self.watch:
            self.watch(index, self.chains[index], self.chains[index].sampler.kept(stop))
        return ready if stop < self.total else []

    def _take_turns(self) -> None:
        waiting = deque(self._unfinished())
        while waiting:
            index = waiting.popleft()
            waiting += self._receive(index, *_timed(self._next_chunk(index)))

    def _submit_all(self, executor: Executor) -> None:
        running: dict[Future[tuple[State, Record, float]], int] = {}
        ready = self._unfinished()
        try:
            while ready or running:
                for index in ready:
                    running[executor.submit(_timed, self._next_chunk(index))] = index
                ready = []
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    ready += self._receive(running.pop(future), *future.result())
        finally:
            self.halt[0] = True
            for future in running:
                future.cancel()
