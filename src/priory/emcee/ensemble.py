"""The ensemble sampler."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._base.alerts import RecordingError
from priory._base.target import show
from priory._base.types import Array, Floats
from priory.emcee._native import Recorded
from priory.emcee._results import BoundFunction, read_results
from priory.emcee._run import Run
from priory.emcee.backends import Backend
from priory.emcee.moves import StretchMove
from priory.emcee.state import State

__all__ = ["EnsembleSampler", "ndarray_to_list_of_dicts", "walkers_independent"]

_WORST_CONDITION = 1e8  # of the starting walkers, each coordinate scaled to unit length


class _NamesError(ValueError, AssertionError):
    """emcee asserts what parameter_names must be, and programs may catch that."""


def _deprecated(what: str, instead: str) -> None:
    warnings.warn(f"{what} is deprecated; {instead}", DeprecationWarning, stacklevel=3)


def _as_names(names: Any, ndim: int) -> dict[str, Any]:
    if not isinstance(names, list | tuple | dict) or not all(isinstance(x, str) for x in names):
        raise _NamesError(f"parameter_names must be a list or dict of strings, got {names!r}")
    places = (
        names if isinstance(names, dict) else {x: i for i, x in enumerate(dict.fromkeys(names))}
    )
    covered = [i for each in places.values() for i in np.ravel(each).tolist()]
    if len(places) < len(names) or set(covered) != set(range(ndim)) or len(places) > ndim:
        raise _NamesError(f"parameter_names must name each of the {ndim} parameters, got {names}")
    return places


def _as_moves(moves: Any) -> tuple[list[Any], Floats]:
    listed = list(moves) if isinstance(moves, Iterable) else [moves or StretchMove()]
    pairs = [each if isinstance(each, Sequence) else (each, 1.0) for each in listed]
    weights = np.array([weight for _, weight in pairs], float)
    if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise ValueError(f"the moves need weights that are not negative, nor all zero: {weights}")
    return [move for move, _ in pairs], weights / weights.sum()


def ndarray_to_list_of_dicts(x: Any, key_map: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return a dict for each row of `x`, from the position or positions of each name.

    Parameters
    ----------
    x : ndarray of shape (count, ndim)
    key_map : dict of str to int or list of int
        The column or columns that each name stands for.

    Returns
    -------
    list of dict
        One for each row, with the keys of `key_map`.
    """
    return [{name: row[place] for name, place in key_map.items()} for row in x]


def walkers_independent(coords: ArrayLike) -> bool:
    """Return whether walkers span every direction, as they must for their moves to reach it.

    Parameters
    ----------
    coords : array_like of shape (nwalkers, ndim)

    Returns
    -------
    bool
        False too if a position is not finite.

    Examples
    --------
    >>> walkers_independent([[0, 0], [1, 1], [2, 2]]), walkers_independent([[0, 0], [1, 1], [2, 0]])
    (False, True)
    """
    points = np.asarray(coords)
    if not np.isfinite(points).all():
        return False
    centred = points - points.mean(axis=0)
    if not (sizes := np.abs(centred).max(axis=0)).all():
        return False
    scaled = (centred / sizes).astype(float)
    return bool(np.linalg.cond(scaled / np.linalg.norm(scaled, axis=0)) <= _WORST_CONDITION)


class EnsembleSampler:
    """Samples with an ensemble of walkers, as emcee's class of this name does.

    The method is Goodman and Weare's (2010), with the walkers moved in groups (Foreman-Mackey et
    al., 2013).

    Its random numbers start from NumPy's global state when it is made, so `numpy.random.seed`
    repeats a script.

    Parameters
    ----------
    nwalkers, ndim : int
    log_prob_fn : callable
        ``log_prob_fn(x, *args, **kwargs)`` returns the log probability, and then any blobs.
    pool : object with a ``map`` method, optional
        It is used only if the function runs in Python.
    moves : Move, list of Move, or list of (Move, weight), optional
        One is drawn for each step. The default is `moves.StretchMove`.
    args : sequence, optional
    kwargs : dict, optional
    backend : Backend, optional
        One that holds a chain is continued.
    vectorize : bool
        Whether the function takes all the positions at once, and returns a result for each.
    blobs_dtype : dtype, optional
    parameter_names : list of str, or dict of str to int or list of int, optional
        The function is then given a dict in place of a vector.
    a, postargs, threads, live_dangerously, runtime_sortingfn
        Deprecated in emcee 3, where they have no effect either.
    record : bool, optional
        By default the function is recorded if it can be. With True, failing to is an error.

    Attributes
    ----------
    recording_error : RecordingError or None
        Why the function runs in Python, if it was tried.

    Examples
    --------
    >>> np.random.seed(0)
    >>> sampler = EnsembleSampler(16, 2, lambda x: -0.5 * x @ x)
    >>> state = sampler.run_mcmc(np.random.randn(16, 2), 3000)
    >>> print(sampler.recorded, sampler.get_chain(discard=100, flat=True).std().round(1))
    True 1.0
    """

    def __init__(
        self,
        nwalkers: int,
        ndim: int,
        log_prob_fn: Callable[..., Any],
        pool: Any = None,
        moves: Any = None,
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
        backend: Any = None,
        vectorize: bool = False,
        blobs_dtype: DTypeLike | None = None,
        parameter_names: Sequence[str] | Mapping[str, int | list[int]] | None = None,
        a: Any = None,
        postargs: Any = None,
        threads: Any = None,
        live_dangerously: Any = None,
        runtime_sortingfn: Any = None,
        *,
        record: bool | None = None,
    ) -> None:
        for name, value, instead in [
            ("a", a, "pass moves=StretchMove(a)"),
            ("postargs", postargs, "pass args="),
            ("threads", threads, "pass pool="),
            ("live_dangerously", live_dangerously, "pass it to the move"),
            ("runtime_sortingfn", runtime_sortingfn, "leave it out"),
        ]:
            if value is not None:
                _deprecated(f"the argument {name} has no effect, and", instead)
        self.nwalkers = nwalkers
        self.ndim = ndim
        self.pool = pool
        self.vectorize = vectorize
        self.blobs_dtype = blobs_dtype
        self.log_prob_fn = BoundFunction(log_prob_fn, args, kwargs)
        self._moves, self._weights = _as_moves(moves)
        self.params_are_named = parameter_names is not None
        if self.params_are_named:
            if vectorize:
                raise _NamesError("parameter_names cannot go with vectorize=True")
            self.parameter_names = _as_names(parameter_names, ndim)
        self._record = record
        self._recorded: Recorded | None = None
        self.recording_error: RecordingError | None = None

        self.backend = Backend() if backend is None else backend
        self._previous_state: State | None = None
        if not self.backend.initialized:
            self.reset()
        if tuple(self.backend.shape) != (nwalkers, ndim):
            raise ValueError(
                f"the back end holds a chain of shape {self.backend.shape}, not {nwalkers, ndim}; "
                "reset it, or use another"
            )
        if self.backend.iteration:
            self._previous_state = self.get_last_sample()
        self._random = np.random.RandomState(0)
        self.random_state = self.backend.random_state or np.random.get_state()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"pool": None, "_recorded": None}

    @property
    def recorded(self) -> bool:
        """Whether the last run used a recording of the function."""
        return self._recorded is not None

    @property
    def random_state(self) -> Any:
        """That of its own `numpy.random.RandomState`. Setting it to None changes nothing."""
        return self._random.get_state()

    @random_state.setter
    def random_state(self, state: Any) -> None:
        if isinstance(state, np.random.RandomState):
            state = state.get_state()
        if isinstance(state, dict) or (isinstance(state, Sequence) and len(state)):
            self._random.set_state(state if isinstance(state, dict) else tuple(state))
        elif state is not None:
            warnings.warn(
                f"random_state={state!r} is ignored; it is no generator's state", stacklevel=2
            )

    @property
    def iteration(self) -> int:
        """The number of steps that are stored."""
        return self.backend.iteration

    @property
    def acceptance_fraction(self) -> Floats:
        """For each walker, the share of the stored steps that it accepted."""
        return self.backend.accepted / float(self.backend.iteration)

    def reset(self) -> None:
        """Discard the stored chain."""
        self.backend.reset(self.nwalkers, self.ndim)

    # The function

    @property
    def _map(self) -> Callable[..., Any]:
        return map if self.pool is None else self.pool.map

    def _argument_for(self, coords: Any) -> Any:
        if self.params_are_named:
            return ndarray_to_list_of_dicts(coords, self.parameter_names)
        return coords

    def _in_python(self, coords: Array, map_fn: Callable[..., Any] = map) -> tuple[Array, Any]:
        given = self._argument_for(coords)
        if not self.vectorize:
            return read_results(list(map_fn(self.log_prob_fn, given)), self.blobs_dtype)
        log_prob, blobs = read_results(self.log_prob_fn(given), self.blobs_dtype)
        if len(log_prob) != len(coords):
            raise ValueError(f"the function gave {len(log_prob)} results for {len(coords)} walkers")
        return log_prob, blobs

    def _checked_in_python(
        self, coords: Array, map_fn: Callable[..., Any] = map
    ) -> tuple[Array, Any]:
        if not np.isfinite(coords).all():
            kind = "NaN" if np.isnan(coords).any() else "infinite"
            raise ValueError(f"At least one parameter value was {kind}")
        log_prob, blobs = self._in_python(coords, map_fn)
        if (is_nan := np.isnan(log_prob)).any():
            raise ValueError(
                f"Probability function returned NaN at {show(np.asarray(coords)[is_nan][0])}; "
                "return -inf outside the support"
            )
        return log_prob, blobs

    def compute_log_prob(self, coords: Array) -> tuple[Array, Any]:
        """Call the function at some positions.

        Parameters
        ----------
        coords : ndarray of shape (count, ndim)

        Returns
        -------
        log_prob : ndarray of shape (count,)
        blobs : ndarray or None
        """
        return self._checked_in_python(coords, self._map)

    def _give_up_recording(self, error: RecordingError) -> None:
        self._recorded = None
        self.recording_error = error
        if self._record:
            raise error
        logging.getLogger("priory").info("%s; it will run in Python", error)

    def _is_recording_current(self, state: State) -> bool:
        bound = self.log_prob_fn
        recorded = self._recorded
        assert recorded is not None
        if any(
            a is not b
            for a, b in zip(recorded.given, (bound.f, bound.args, bound.kwargs), strict=True)
        ):
            return False
        recorded.like = state.blobs
        try:
            recorded.confirm(state.coords[np.argsort(-state.log_prob)[:2]])
        except RecordingError:
            return False
        return True

    def _prepare_recording(self, state: State) -> None:
        """Record the function, unless that has failed before. Do so again if it has changed."""
        is_own = type(self).compute_log_prob is not EnsembleSampler.compute_log_prob
        is_usual = state.coords.dtype == float and isinstance(self.log_prob_fn, BoundFunction)
        if self._record is False or is_own or not is_usual:
            self._recorded = None
        elif self._recorded is not None and self._is_recording_current(state):
            return
        elif self.recording_error is None or self._record:
            try:
                self._recorded = Recorded(self, state)
                logging.getLogger("priory").info("the function was recorded")
            except RecordingError as error:
                self._give_up_recording(error)

    # Running

    def _start(
        self,
        initial_state: Any,
        log_prob0: Any = None,
        rstate0: Any = None,
        blobs0: Any = None,
        iterations: int | None = 1,
        tune: bool = False,
        skip_initial_state_check: bool = False,
        thin_by: int = 1,
        thin: int | None = None,
        store: bool = True,
        progress: bool | str = False,
        progress_kwargs: Mapping[str, Any] | None = None,
    ) -> Run:
        if iterations is None and store:
            raise ValueError("iterations=None, which never stops, needs store=False")
        state = State(initial_state, copy=True)
        if (shape := np.shape(state.coords)) != (self.nwalkers, self.ndim):
            raise ValueError(f"the walkers must have shape {self.nwalkers, self.ndim}, not {shape}")
        state.coords = np.asarray(state.coords, np.result_type(state.coords.dtype, float))
        if not skip_initial_state_check and not walkers_independent(state.coords):
            raise ValueError(
                "Initial state has a large condition number: the walkers do not span every "
                "direction. Give each its own finite position, scattered in every parameter"
            )
        for name, value in {
            "random_state": rstate0,
            "log_prob": log_prob0,
            "blobs": blobs0,
        }.items():
            if value is not None:
                _deprecated(f"passing the first {name} on its own", "pass a State")
                setattr(state, name, np.array(value) if name != "random_state" else value)
        self.random_state = state.random_state
        state.random_state = self.random_state
        if state.log_prob is None:
            state.log_prob, state.blobs = self.compute_log_prob(state.coords)
        state.log_prob = np.asarray(
            state.log_prob, np.result_type(np.asarray(state.log_prob), float)
        )
        if state.log_prob.shape != (self.nwalkers,) or np.isnan(state.log_prob).any():
            raise ValueError(f"the first log_prob must be {self.nwalkers} numbers, with no NaN")

        if thin is not None:
            _deprecated("the argument thin", "pass thin_by")
            steps, every = 1, int(thin)
        else:
            steps, every = int(thin_by), 1
        if min(steps, every) <= 0:
            raise ValueError(f"thin_by must be at least 1, got {min(steps, every)}")
        iterations = None if iterations is None else max(0, int(iterations))
        if store and iterations is not None:
            self.backend.grow(iterations // every, state.blobs)
        self._prepare_recording(state)
        return Run(self, state, iterations, steps, every if store else None, tune, progress)

    def sample(
        self,
        initial_state: ArrayLike | State,
        log_prob0: Any = None,
        rstate0: Any = None,
        blobs0: Any = None,
        iterations: int | None = 1,
        tune: bool = False,
        skip_initial_state_check: bool = False,
        thin_by: int = 1,
        thin: int | None = None,
        store: bool = True,
        progress: bool | str = False,
        progress_kwargs: Mapping[str, Any] | None = None,
    ) -> Iterator[State]:
        """Advance the walkers, as a generator.

        Parameters
        ----------
        initial_state : array_like of shape (nwalkers, ndim), or State
        log_prob0, rstate0, blobs0
            Deprecated: pass a `State`.
        iterations : int or None
            How many states to yield. None has no end, and needs ``store=False``.
        tune : bool
            Whether to call each move's `tune`.
        skip_initial_state_check : bool
            Whether to allow walkers that do not span every direction.
        thin_by : int
            Steps for each iteration.
        thin : int, optional
            Deprecated: store only one of every so many iterations.
        store : bool
        progress : bool or str
            Whether to show a bar.
        progress_kwargs : dict, optional
            Accepted, and not used.

        Yields
        ------
        State
            The same object each time, changed in place.
        """
        given = log_prob0, rstate0, blobs0, iterations, tune, skip_initial_state_check, thin_by
        yield from self._start(initial_state, *given, thin, store, progress).one_by_one()

    def run_mcmc(self, initial_state: ArrayLike | State | None, nsteps: int, **kwargs: Any) -> Any:
        """Advance the walkers, and return their last `State`.

        Ctrl-C raises as usual. What was drawn stays stored, and ``run_mcmc(None, n)`` goes on.

        Parameters
        ----------
        initial_state : array_like of shape (nwalkers, ndim), State or None
            None continues from where the last call stopped.
        nsteps : int
        **kwargs
            Those of `sample`, such as ``progress``, ``thin_by`` and ``store``.

        Returns
        -------
        State or None
            None if `nsteps` is 0.
        """
        start = self._previous_state if initial_state is None else initial_state
        if start is None:
            raise ValueError("initial_state=None continues a run, and there has been none")
        before = self.iteration
        last = None
        try:
            if type(self).sample is EnsembleSampler.sample:
                run = self._start(start, iterations=nsteps, **kwargs)
                last = run.to_the_end() if run.iterations else None
            else:
                for state in self.sample(start, iterations=nsteps, **kwargs):
                    last = state
        except BaseException:
            if self.iteration > before:
                self._previous_state = self.get_last_sample()
            raise
        self._previous_state = last or self._previous_state
        return last

    # What is stored

    def get_value(
        self, name: str, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Any:
        """Return what the back end has stored under a name.

        Parameters
        ----------
        name : {"chain", "log_prob", "blobs"}
        flat, thin, discard, **kwargs
            As for `get_chain`.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ...), or None if there are no blobs

        Raises
        ------
        AttributeError
            If nothing has been stored.
        """
        return self.backend.get_value(name, flat=flat, thin=thin, discard=discard, **kwargs)

    def get_chain(
        self, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Floats:
        """Return the stored positions.

        Parameters
        ----------
        flat : bool
            Whether to join the axes of the steps and the walkers.
        thin : int
            Keep the last of every so many steps.
        discard : int
            The steps to leave out at the start.
        **kwargs
            For a back end of your own that takes more. Those of priory take none.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ndim), or (steps * nwalkers, ndim) if `flat`

        Examples
        --------
        >>> sampler = EnsembleSampler(8, 2, lambda x: -0.5 * x @ x)
        >>> state = sampler.run_mcmc(np.random.default_rng(0).normal(size=(8, 2)), 50)
        >>> sampler.get_chain().shape, sampler.get_chain(flat=True, thin=4, discard=10).shape
        ((50, 8, 2), (80, 2))
        """
        return self.get_value("chain", flat=flat, thin=thin, discard=discard, **kwargs)

    def get_log_prob(
        self, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Floats:
        """Return the log probability of each stored position.

        Parameters
        ----------
        flat, thin, discard, **kwargs
            As for `get_chain`.

        Returns
        -------
        ndarray of shape (steps, nwalkers), or (steps * nwalkers,) if `flat`
        """
        return self.get_value("log_prob", flat=flat, thin=thin, discard=discard, **kwargs)

    def get_blobs(
        self, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Any:
        """Return the blobs of each stored position.

        Parameters
        ----------
        flat, thin, discard, **kwargs
            As for `get_chain`.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ...), or (steps * nwalkers, ...) if `flat`
            None if the function returns no blobs.
        """
        return self.get_value("blobs", flat=flat, thin=thin, discard=discard, **kwargs)

    def get_last_sample(self) -> State:
        """Return the state after the last step that was stored.

        Returns
        -------
        State
            With its log probabilities, its blobs and the state of the random numbers.
        """
        return self.backend.get_last_sample()

    def get_autocorr_time(
        self,
        *,
        discard: int = 0,
        thin: int = 1,
        c: float = 5,
        tol: float = 50,
        quiet: bool = False,
        **kwargs: Any,
    ) -> Floats:
        """Return each parameter's autocorrelation time: the steps for one independent draw.

        Parameters
        ----------
        discard, thin : int
            As for `get_chain`.
        c : float
            The autocorrelation is summed up to this many times the estimate.
        tol : float
            The chain must be this many times as long as the estimate.
        quiet : bool
            Whether a chain that is too short only logs a warning.
        **kwargs
            Passed on to the back end's method of this name.

        Returns
        -------
        ndarray of shape (ndim,)
            In stored steps, whatever `thin` is.

        Raises
        ------
        autocorr.AutocorrError
            If the chain is too short.
        """
        return self.backend.get_autocorr_time(
            discard=discard, thin=thin, c=c, tol=tol, quiet=quiet, **kwargs
        )

    @property
    def chain(self) -> Floats:
        """Deprecated: `get_chain`, with the walkers first."""
        _deprecated("chain", "call get_chain()")
        return self.get_chain().swapaxes(0, 1)

    @property
    def flatchain(self) -> Floats:
        """Deprecated: ``get_chain(flat=True)``."""
        _deprecated("flatchain", "call get_chain(flat=True)")
        return self.get_chain(flat=True)

    @property
    def lnprobability(self) -> Floats:
        """Deprecated: `get_log_prob`, with the walkers first."""
        _deprecated("lnprobability", "call get_log_prob()")
        return self.get_log_prob().swapaxes(0, 1)

    @property
    def flatlnprobability(self) -> Floats:
        """Deprecated: ``get_log_prob(flat=True)``."""
        _deprecated("flatlnprobability", "call get_log_prob(flat=True)")
        return self.get_log_prob(flat=True)

    @property
    def blobs(self) -> Any:
        """Deprecated: `get_blobs`."""
        _deprecated("blobs", "call get_blobs()")
        return self.get_blobs()

    @property
    def flatblobs(self) -> Any:
        """Deprecated: ``get_blobs(flat=True)``."""
        _deprecated("flatblobs", "call get_blobs(flat=True)")
        return self.get_blobs(flat=True)
