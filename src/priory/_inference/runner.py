"""Runs chains in short chunks: here, on threads or on an executor, with progress and Ctrl-C.

Chains stop at the same *marks* but do not wait for each other. The last mark that all have passed
is the checkpoint, which is what an interrupted run returns. They wait only at their sampler's
meeting, where a hopeless chain is restarted.
"""

import bisect
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any, NamedTuple

import numpy as np

from priory._base.target import Target
from priory._base.threads import ThreadPool, thread_count
from priory._base.types import Array, Floats, State
from priory._inference.chain import Record, Sampler, advance, record_from
from priory._inference.progress import Progress
from priory._inference.rescue import restart_hopeless
from priory._inference.spreading import check_executor

# A remote chunk is longer because the target travels with it.
_LOCAL_SECONDS, _REMOTE_SECONDS = 0.05, 1.0
_GROWTH = 50  # at most, from one chunk's steps to the next's
_POLL_SECONDS = 0.05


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


def _timed(*arguments: Any) -> tuple[State, Record, float]:
    started = time.perf_counter()
    return *advance(*arguments), time.perf_counter() - started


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
        self.chains, self.total, self.checkpoint = chains, total, list(states)
        self.step = [int(states[0]["step"][0])] * len(chains)
        self.latest = list(states)
        self.meeting = chains[0].sampler.meeting if len(chains) > 1 else 0
        self.stride = chains[0].sampler.thin if watch else 1  # the steps of the newest chunk
        self.marks = [self._mark_after(self.step[0])]
        self.passed: dict[int, dict[int, State]] = {}  # by mark and chain, after the checkpoint
        self.halt = np.zeros(1, bool)
        self.seconds = _LOCAL_SECONDS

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
                self.seconds = _REMOTE_SECONDS
                self._submit_all(executor, local=False)
            elif self.watch or (n_threads == 1 and not native):
                self._take_turns()
            else:
                # Even one native chain gets a thread, which leaves this one free to see Ctrl-C.
                with ThreadPool(n_threads) as pool:
                    self._submit_all(pool, local=True)
        finally:
            self.bar.close()

    def _mark_after(self, step: int) -> int:
        mark = min(self.total, step + self.stride)
        return self.meeting if step < self.meeting < mark else mark

    def _next_chunk(self, index: int, local: bool) -> tuple[Any, ...]:
        chain, step = self.chains[index], self.step[index]
        stop = self.marks[bisect.bisect_right(self.marks, step)]
        # Cores that no chain is using help with the large terms of those that are left.
        n_threads = max(1, self.n_cores // sum(step < self.total for step in self.step))
        shared = (chain.record(step, stop), self.halt, n_threads) if local else ()
        return chain.sampler, chain.target, self.latest[index], stop, *shared

    def _receive(self, index: int, state: State, record: Record, seconds: float) -> list[int]:
        """Take in a finished chunk, and return the chains that can now go further."""
        start, stop = self.step[index], int(state["step"][0])
        if self.seconds == _REMOTE_SECONDS:
            destination = self.chains[index].record(start, stop)
            destination.draws[...] = record.draws
            for name, values in record.stats.items():
                destination.stats[name][...] = values
        self.step[index], self.latest[index] = stop, state
        arrived = self.passed.setdefault(stop, {})
        arrived[index] = state
        ready = [] if stop == self.meeting else [index]
        if len(arrived) == len(self.chains):
            states = [arrived[chain] for chain in range(len(self.chains))]
            if stop == self.meeting:
                volumes = list(map(self.chains[0].sampler.log_volume, states))
                states = restart_hopeless(states, volumes)
                self.latest, ready = list(states), list(range(len(states)))
            self.checkpoint = states
            del self.passed[stop]
        if stop == self.marks[-1] < self.total:
            if not self.watch:
                fitting = (stop - start) * self.seconds / max(seconds, 1e-9)
                self.stride = max(1, int(min(_GROWTH * self.stride, fitting)))
            self.marks.append(self._mark_after(stop))
        self.bar.add(stop - start)
        if self.watch:
            self.watch(index, self.chains[index], self.chains[index].sampler.kept(stop))
        return ready if stop < self.total else []

    def _take_turns(self) -> None:
        waiting = deque(index for index, step in enumerate(self.step) if step < self.total)
        while waiting:
            index = waiting.popleft()
            waiting += self._receive(index, *_timed(*self._next_chunk(index, local=True)))

    def _submit_all(self, executor: Executor, local: bool) -> None:
        running: dict[Future[Any], int] = {}
        ready = [index for index, step in enumerate(self.step) if step < self.total]
        try:
            while ready or running:
                for index in ready:
                    running[executor.submit(_timed, *self._next_chunk(index, local))] = index
                ready = []
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    ready += self._receive(running.pop(future), *future.result())
        finally:
            self.halt[0] = True
            for future in running:
                future.cancel()
