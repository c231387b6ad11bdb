"""How walkers move, in NumPy. The compiled twins are in _core/samplers/ensemble_moves.pxi."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from priory._base.types import Array, Floats
from priory._core.samplers import ensemble as compiled
from priory.emcee.model import Model
from priory.emcee.state import State

__all__ = [
    "DEMove",
    "DESnookerMove",
    "GaussianMove",
    "KDEMove",
    "MHMove",
    "Move",
    "RedBlueMove",
    "StretchMove",
    "WalkMove",
]

_BEST_JUMP = 2.38  # for a normal target, over the root of its dimension (Gelman et al., 1996)
_ROUNDING = 1e-10  # of the largest variance, by which an eigenvalue may be negative


class Move:
    """The base of all moves. One of your own defines ``propose(model, state)``."""

    def tune(self, state: State, accepted: Array) -> None:
        """Adapt after a step, if the sampler was told to `tune`. By default it does nothing.

        Parameters
        ----------
        state : State
            The ensemble after the step.
        accepted : ndarray of bool, of shape (nwalkers,)
            Which walkers moved.
        """

    def update(
        self, old_state: State, new_state: State, accepted: Array, subset: Array | None = None
    ) -> State:
        """Copy the accepted proposals into a state, and return it.

        Parameters
        ----------
        old_state : State
            Of the whole ensemble.
        new_state : State
            Of the proposals.
        accepted : ndarray of bool, of shape (nwalkers,)
        subset : ndarray of bool, of shape (nwalkers,), optional
            The walkers for which there are proposals; by default all.

        Returns
        -------
        State
            `old_state`, changed in place.
        """
        if subset is None:
            walkers = rows = accepted
        else:
            walkers = subset & accepted
            rows = accepted[subset]
        if new_state.blobs is not None and old_state.blobs is None:
            raise ValueError("the function returns blobs, so a state with log_prob needs them too")
        old_state.coords[walkers] = new_state.coords[rows]
        old_state.log_prob[walkers] = new_state.log_prob[rows]
        if new_state.blobs is not None:
            old_state.blobs[walkers] = new_state.blobs[rows]
        return old_state

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move | None:
        """Return the compiled twin, if there is one."""
        return None


def _accepted(model: Model, old: Floats, proposals: Floats, factors: Floats) -> tuple[State, Array]:
    log_prob, blobs = model.compute_log_prob_fn(proposals)
    with np.errstate(invalid="ignore", divide="ignore"):
        accepted = factors + log_prob - old > np.log(model.random.rand(len(proposals)))
    return State(proposals, log_prob, blobs), accepted


class RedBlueMove(Move):
    """Splits the walkers into groups, and moves each by the positions of the others.

    A subclass defines `get_proposal`.

    Parameters
    ----------
    nsplits : int
        The number of groups.
    randomize_split : bool
        Whether the groups are drawn anew at each step.
    live_dangerously : bool
        Whether to allow fewer than ``2 * ndim`` walkers.
    """

    def __init__(
        self, nsplits: int = 2, randomize_split: bool = True, live_dangerously: bool = False
    ) -> None:
        self.nsplits = int(nsplits)
        self.randomize_split = randomize_split
        self.live_dangerously = live_dangerously

    def setup(self, coords: Floats) -> None:
        """Prepare for a step from these positions. By default it does nothing.

        Parameters
        ----------
        coords : ndarray of shape (nwalkers, ndim)
        """

    def get_proposal(
        self, s: Floats, c: Sequence[Floats], random: RandomState
    ) -> tuple[Floats, Floats]:
        """Propose new positions for one group.

        Parameters
        ----------
        s : ndarray of shape (count, ndim)
            The walkers that move.
        c : list of ndarray
            Each of the other groups.
        random : numpy.random.RandomState

        Returns
        -------
        proposals : ndarray of shape (count, ndim)
        factors : ndarray of shape (count,)
            What is added to the log of each ratio of probabilities.
        """
        raise NotImplementedError(f"{type(self).__name__} must define get_proposal")

    def _check(self, nwalkers: int, ndim: int) -> None:
        if nwalkers < 2 * ndim and not self.live_dangerously:
            raise RuntimeError(
                f"{nwalkers} walkers are too few for {ndim} parameters: {type(self).__name__} "
                f"needs {2 * ndim}, unless live_dangerously=True"
            )

    def propose(self, model: Model, state: State) -> tuple[State, Array]:
        """Take one step of every walker, in place.

        Parameters
        ----------
        model : Model
            The log probability and the random numbers.
        state : State
            The whole ensemble, with its log probabilities.

        Returns
        -------
        state : State
            The same object, after the step.
        accepted : ndarray of bool, of shape (nwalkers,)
            Which walkers moved.
        """
        nwalkers, ndim = state.coords.shape
        self._check(nwalkers, ndim)
        self.setup(state.coords)
        groups = np.arange(nwalkers) % self.nsplits
        accepted = np.zeros(nwalkers, bool)
        if self.randomize_split:
            model.random.shuffle(groups)
        members = [groups == group for group in range(self.nsplits)]
        for moving in members:
            others = [state.coords[each] for each in members if each is not moving]
            proposal = self.get_proposal(state.coords[moving], others, model.random)
            proposed, accepted[moving] = _accepted(model, state.log_prob[moving], *proposal)
            state = self.update(state, proposed, accepted, moving)
        return state, accepted

    def _with_splits(self, move: compiled.Move, nwalkers: int, ndim: int) -> compiled.Move:
        self._check(nwalkers, ndim)
        move.n_splits = self.nsplits
        move.shuffles = bool(self.randomize_split)
        return move


class StretchMove(RedBlueMove):
    """Moves a walker along the line to another (Goodman and Weare, 2010).

    Parameters
    ----------
    a : float
        The distance is multiplied by a factor between ``1 / a`` and `a`.
    **kwargs
        Those of `RedBlueMove`.
    """

    def __init__(self, a: float = 2.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.a = a

    def get_proposal(
        self, s: Floats, c: Sequence[Floats], random: RandomState
    ) -> tuple[Floats, Floats]:
        """Stretch or shrink each walker's distance from another, chosen at random.

        Parameters
        ----------
        s, c, random
            As for `RedBlueMove.get_proposal`.

        Returns
        -------
        proposals : ndarray of shape (count, ndim)
        factors : ndarray of shape (count,)
            ``ndim - 1`` times the log of each stretch.
        """
        others = np.concatenate(c)
        (count, ndim) = s.shape
        stretch = ((self.a - 1.0) * random.rand(count) + 1) ** 2 / self.a
        pivots = others[random.randint(len(others), size=count)]
        return pivots - (pivots - s) * stretch[:, None], (ndim - 1) * np.log(stretch)

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move:
        return self._with_splits(compiled.Stretch(self.a), nwalkers, ndim)


class DEMove(RedBlueMove):
    """Adds a multiple of the difference between two other walkers (ter Braak, 2006).

    Parameters
    ----------
    sigma : float
        The relative standard deviation of the multiple.
    gamma0 : float, optional
        Its mean; by default ``2.38 / sqrt(2 * ndim)``.
    **kwargs
        Those of `RedBlueMove`.
    """

    def __init__(self, sigma: float = 1e-5, gamma0: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sigma = sigma
        self.gamma0 = gamma0

    def _gamma(self, ndim: int) -> float:
        return _BEST_JUMP / math.sqrt(2 * ndim) if self.gamma0 is None else self.gamma0

    def get_proposal(
        self, s: Floats, c: Sequence[Floats], random: RandomState
    ) -> tuple[Floats, Floats]:
        """Add to each walker a multiple of the difference between two others.

        Parameters
        ----------
        s, c, random
            As for `RedBlueMove.get_proposal`.

        Returns
        -------
        proposals : ndarray of shape (count, ndim)
        factors : ndarray of shape (count,)
            Zeros, since the proposal is symmetric.
        """
        others = np.concatenate(c)
        (count, ndim) = s.shape
        first = random.randint(len(others), size=count)
        second = (first + 1 + random.randint(len(others) - 1, size=count)) % len(others)
        gamma = self._gamma(ndim) * (1 + self.sigma * random.randn(count, 1))
        return s + gamma * (others[first] - others[second]), np.zeros(count)

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move:
        move = compiled.Differential(self._gamma(ndim), self.sigma)
        return self._with_splits(move, nwalkers, ndim)


class DESnookerMove(RedBlueMove):
    """Moves along the line to one walker, by how two more differ on it (ter Braak and Vrugt, 2008).

    Parameters
    ----------
    gammas : float
        The multiple of that difference.
    **kwargs
        Those of `RedBlueMove`, but there are always four groups.
    """

    def __init__(self, gammas: float = 1.7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.nsplits = 4
        self.gammas = gammas

    def get_proposal(
        self, s: Floats, c: Sequence[Floats], random: RandomState
    ) -> tuple[Floats, Floats]:
        """Move each walker along its line to a pivot, by how two more walkers differ on it.

        Parameters
        ----------
        s, c, random
            As for `RedBlueMove.get_proposal`.

        Returns
        -------
        proposals : ndarray of shape (count, ndim)
        factors : ndarray of shape (count,)
            ``ndim - 1`` times the log of the new distance from the pivot over the old.
        """
        threes = []
        for _ in s:
            threes.append([group[random.randint(len(group))] for group in c])
            random.shuffle(threes[-1])
        pivots, first, second = np.swapaxes(threes, 0, 1)
        lines = s - pivots
        shares = np.sum(lines * (first - second), axis=1)
        shares = self.gammas * shares / np.where(shares, np.sum(lines**2, axis=1), 1)
        return s + shares[:, None] * lines, (s.shape[1] - 1) * np.log(np.abs(1 + shares))

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move:
        return self._with_splits(compiled.Snooker(self.gammas), nwalkers, ndim)


class WalkMove(RedBlueMove):
    """Takes a normal step with the covariance of some other walkers (Goodman and Weare, 2010).

    Parameters
    ----------
    s : int, optional
        How many of the others; by default all.
    **kwargs
        Those of `RedBlueMove`.
    """

    def __init__(self, s: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.s = s

    def get_proposal(
        self, s: Floats, c: Sequence[Floats], random: RandomState
    ) -> tuple[Floats, Floats]:
        """Add to each walker a normal step with the covariance of some of the others.

        Parameters
        ----------
        s, c, random
            As for `RedBlueMove.get_proposal`.

        Returns
        -------
        proposals : ndarray of shape (count, ndim)
        factors : ndarray of shape (count,)
            Zeros, since the proposal is symmetric.
        """
        others = np.concatenate(c)
        proposals = s.copy()
        count = len(others) if self.s is None else self.s
        if not 2 <= count <= len(others):
            raise ValueError(f"WalkMove needs s from 2 to {len(others)}, the others; got {count}")
        for proposal in proposals:
            helpers = others if count == len(others) else random.permutation(others)[:count]
            weights = random.randn(count)
            proposal += (weights - weights.mean()) @ (helpers - helpers[0]) / math.sqrt(count - 1)
        return proposals, np.zeros(len(s))

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move | None:
        if self.s == 0:
            return None  # so that `get_proposal` refuses it
        n_helpers = 0 if self.s is None else self.s  # to the twin, 0 is all the others
        return self._with_splits(compiled.Walk(n_helpers), nwalkers, ndim)


class KDEMove(RedBlueMove):
    """Proposes from a normal kernel density estimate of the other walkers. It needs many of them.

    Parameters
    ----------
    bw_method : {"scott", "silverman"}, float or callable, optional
        As for `scipy.stats.gaussian_kde`.
    **kwargs
        Those of `RedBlueMove`.
    """

    def __init__(self, bw_method: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bw_method = bw_method

    def _bandwidth(self, count: Any, ndim: int) -> Any:
        """Return the factor of the kernel's width, by Scott's (1992) or Silverman's (1986) rule."""
        if self.bw_method in (None, "scott"):
            return count ** (-1 / (ndim + 4))
        if self.bw_method == "silverman":
            return (count * (ndim + 2) / 4) ** (-1 / (ndim + 4))
        return np.full(np.shape(count), float(self.bw_method))

    def get_proposal(
        self, s: Floats, c: Sequence[Floats], random: RandomState
    ) -> tuple[Floats, Floats]:
        """Draw each proposal independently from a density estimate of the other walkers.

        Parameters
        ----------
        s, c, random
            As for `RedBlueMove.get_proposal`.

        Returns
        -------
        proposals : ndarray of shape (count, ndim)
        factors : ndarray of shape (count,)
            The estimate's log density at the walker less that at its proposal.
        """
        from scipy.spatial.distance import cdist

        others = np.concatenate(c).astype(float)
        if callable(self.bw_method):
            from scipy.stats import gaussian_kde

            bandwidth = gaussian_kde(others.T, self.bw_method).factor
        else:
            bandwidth = self._bandwidth(len(others), s.shape[1])
        mean = others.mean(axis=0)
        factor = np.linalg.cholesky(np.atleast_2d(np.cov(others.T)))
        whiten = np.linalg.inv(bandwidth * factor).T
        centres = (others - mean) @ whiten
        drawn = centres[random.randint(len(others), size=len(s))] + random.randn(*s.shape)
        at_old, at_new = (
            np.logaddexp.reduce(-0.5 * cdist(points, centres, "sqeuclidean"), axis=1)
            for points in ((s - mean).astype(float) @ whiten, drawn)
        )
        return mean + bandwidth * drawn @ factor.T, at_old - at_new

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move | None:
        if callable(self.bw_method):
            return None
        bandwidths = self._bandwidth(np.arange(nwalkers).clip(1), ndim)
        return self._with_splits(compiled.KernelDensity(bandwidths), nwalkers, ndim)


class MHMove(Move):
    """A Metropolis-Hastings step for every walker, with a proposal of your own.

    Parameters
    ----------
    proposal_function : callable
        From the positions and a `numpy.random.RandomState` to the proposals, and for each the log
        of q(old | new) / q(new | old).
    ndim : int, optional
        If it suits only that many parameters.
    """

    def __init__(
        self,
        proposal_function: Callable[[Floats, RandomState], tuple[Floats, Floats]],
        ndim: int | None = None,
    ) -> None:
        self.get_proposal = proposal_function
        self.ndim = ndim

    def _check(self, ndim: int) -> None:
        if self.ndim not in (None, ndim):
            raise ValueError(f"the proposal is for {self.ndim} parameters, and there are {ndim}")

    def propose(self, model: Model, state: State) -> tuple[State, Array]:
        """Take one step of every walker, in place.

        Parameters
        ----------
        model : Model
            The log probability and the random numbers.
        state : State
            The whole ensemble, with its log probabilities.

        Returns
        -------
        state : State
            The same object, after the step.
        accepted : ndarray of bool, of shape (nwalkers,)
            Which walkers moved.
        """
        self._check(state.coords.shape[1])
        proposal = self.get_proposal(state.coords, model.random)
        proposed, accepted = _accepted(model, state.log_prob, *proposal)
        return self.update(state, proposed, accepted), accepted


class GaussianMove(MHMove):
    """A Metropolis step with a normal proposal.

    Parameters
    ----------
    cov : float, or array_like of shape (ndim,) or (ndim, ndim)
        One variance, a variance for each parameter, or a covariance.
    mode : {"vector", "random", "sequential"}
        Whether a step changes every parameter, one at random, or each in turn. A covariance needs
        the first.
    factor : float, optional
        Each step's scale is multiplied by a log-uniform number between ``1 / factor`` and this.
    """

    def __init__(self, cov: ArrayLike, mode: str = "vector", factor: float | None = None) -> None:
        variances = np.asarray(cov, float)
        is_dense = variances.ndim == 2
        if variances.ndim > 2 or (is_dense and len(variances) != len(variances.T)):
            raise ValueError(f"cov must be a number, a vector or square; it is {variances.shape}")
        modes = ("vector",) if is_dense else ("vector", "random", "sequential")
        if mode not in modes:
            raise ValueError(f"mode must be one of {modes} for this cov, got {mode!r}")
        if factor is not None and factor < 1:
            raise ValueError(f"factor must be at least 1, got {factor}")
        variances, axes = np.linalg.eigh(variances) if is_dense else (variances, np.ones(()))
        if not np.all(variances >= -_ROUNDING * np.max(np.abs(variances))):
            raise ValueError("cov has a variance that is negative or NaN")
        self._root = np.asarray(axes * np.sqrt(np.maximum(variances, 0)))
        self._mode = mode
        self._log_factor = math.log(factor or 1)
        self._next_axis = np.zeros(1, np.int64)
        super().__init__(self._proposal, len(self._root) if self._root.ndim else None)

    def _proposal(self, coords: Floats, random: RandomState) -> tuple[Floats, Floats]:
        count, ndim = coords.shape
        scale = 1.0
        if self._log_factor != 0:  # no random number is spent on a factor of 1
            scale = math.exp(self._log_factor * (2 * random.rand() - 1))
        if self._mode == "vector":
            noise = random.randn(count, ndim)
            steps = noise @ self._root.T if self._root.ndim == 2 else self._root * noise
            return coords + scale * steps, np.zeros(count)
        if self._mode == "random":
            axes = np.asarray(random.randint(ndim, size=count))
        else:
            axes = np.repeat(self._next_axis % ndim, count)
            self._next_axis += 1
        proposals = coords.copy()
        sizes = np.broadcast_to(self._root, ndim)[axes]
        proposals[np.arange(count), axes] += scale * sizes * random.randn(count)
        return proposals, np.zeros(count)

    def _compiled(self, nwalkers: int, ndim: int) -> compiled.Move | None:
        self._check(ndim)
        root = np.ascontiguousarray(self._root if self._root.ndim else np.full(ndim, self._root))
        move = compiled.Gaussian(root, self._mode, self._log_factor, self._next_axis)
        return move if self.get_proposal == self._proposal else None
