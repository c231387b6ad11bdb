"""One call of `sample` or `run_mcmc`: which loop takes the steps, and how they are stored."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from priory._base.alerts import PrioryWarning, RecordingError, warn
from priory._base.types import Array
from priory._inference.progress import Progress
from priory.emcee._native import Loop
from priory.emcee.backends import Backend, HDFBackend
from priory.emcee.backends.backend import Steps
from priory.emcee.model import Model
from priory.emcee.state import State

if TYPE_CHECKING:
    from priory.emcee.ensemble import EnsembleSampler

_CHUNK_SECONDS = 0.1  # between looks at Ctrl-C, the progress bar and the function itself
_CHUNK_ENTRIES = 2**21  # at most, in the positions of one chunk
_GROWTH = 50  # at most, from one chunk's steps to the next's
_CHECKED_EVERY = 100  # steps, when they are taken one at a time


class Run:
    """Takes `iterations` times `thin` steps, and stores one of every `stored_every` iterations."""

    def __init__(
        self,
        sampler: "EnsembleSampler",
        state: State,
        iterations: int | None,
        thin: int,
        stored_every: int | None,
        tune: bool,
        progress: bool | str,
    ) -> None:
        self.sampler = sampler
        self.state = state
        self.iterations = iterations
        self.thin = thin
        self.stored_every = stored_every
        self.tune = tune
        n_steps = None if iterations is None else iterations * thin
        self.bar = Progress(bool(progress), n_steps, "emcee")
        self.done = self.checked = 0
        self._choose_loop()

    def _choose_loop(self) -> None:
        sampler = self.sampler
        recorded = self.sampler._recorded
        self.loop = None if recorded is None else Loop.of(recorded)
        compute = sampler.compute_log_prob if recorded is None else recorded.log_probs
        self.model = Model(sampler.log_prob_fn, compute, sampler._map, sampler._random)
        self.ends = np.cumsum(sampler._weights)

    def _is_confirmed(self, coords: Array) -> bool:
        """Compare the recording with the function at one walker. If they differ, stop using it."""
        assert self.sampler._recorded is not None
        self.checked += 1
        try:
            self.sampler._recorded.confirm(coords[self.checked % len(coords)][None])
        except RecordingError as error:
            self.sampler._give_up_recording(error)
            self._choose_loop()
            return False
        return True

    def _step(self) -> Array:
        """Take one iteration, and return which walkers its last step moved."""
        sampler = self.sampler
        state = self.state
        if self.loop is not None:
            steps, error = self.loop.run(state, 1, self.thin)
            if error is not None:
                raise error
            self._move_to(steps)
            return steps.accepted[0].astype(bool)
        for _ in range(self.thin):
            chosen = self.ends.searchsorted(sampler._random.rand() * self.ends[-1], "right")
            move = sampler._moves[chosen]
            state, accepted = move.propose(self.model, state)
            state.random_state = sampler.random_state
            if self.tune:
                move.tune(state, accepted)
        self.state = state
        return accepted

    def _move_to(self, steps: Steps) -> None:
        state = self.state
        state.coords[...], state.log_prob[...] = steps.chain[-1], steps.log_prob[-1]
        if steps.blobs is not None:
            state.blobs[...] = steps.blobs[-1]
        state.random_state = steps.random_state

    def one_by_one(self) -> Iterator[State]:
        """Yield the state after each iteration."""
        try:
            while self.iterations is None or self.done < self.iterations:
                accepted = self._step()
                self.done += 1
                if self.stored_every and self.done % self.stored_every == 0:
                    self.sampler.backend.save_step(self.state, accepted)
                is_due = self.done * self.thin % _CHECKED_EVERY < self.thin
                if self.sampler._recorded and (is_due or self.done == self.iterations):
                    self._check_so_far()
                self.bar.add(self.thin)
                yield self.state
        finally:
            self.bar.close()

    def _check_so_far(self) -> None:
        if not self._is_confirmed(self.state.coords):
            self.state.log_prob, self.state.blobs = self.sampler.compute_log_prob(self.state.coords)
            warn(
                f"{self.sampler.recording_error}. Up to {max(_CHECKED_EVERY, self.thin)} steps "
                "followed the recording, and the rest will run in Python. If the function changes "
                "while it is sampled, pass record=False",
                PrioryWarning,
            )

    def to_the_end(self) -> State:
        """Take all the iterations: many at a time, if nothing has to see each of them."""
        backend = self.sampler.backend
        count = 1
        takes_many = self.stored_every is None or (
            self.stored_every == 1 and type(backend) in (Backend, HDFBackend)
        )
        most = max(1, _CHUNK_ENTRIES // self.state.coords.size)
        try:
            while takes_many and self.loop and self.done < (self.iterations or 0):
                count = min(count, most, (self.iterations or 0) - self.done)
                started = time.perf_counter()
                steps, error = self.loop.run(self.state, count, self.thin)
                took = time.perf_counter() - started
                if len(steps.chain) and self._is_confirmed(steps.chain[-1]):
                    if self.stored_every:
                        backend._save_steps(steps)
                    self._move_to(steps)
                    self.done += len(steps.chain)
                    self.bar.add(len(steps.chain) * self.thin)
                elif len(steps.chain):  # nothing of it is kept, and Python takes it again
                    self.sampler.random_state = self.state.random_state
                    error = None
                if error is not None:
                    raise error
                count = max(1, int(count * min(_GROWTH, _CHUNK_SECONDS / max(took, 1e-9))))
            for _ in self.one_by_one():
                pass
        finally:
            self.bar.close()
        return self.state
