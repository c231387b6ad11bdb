"""The check that follows every run. It is cheap and rough; `Trace.summary` is the careful one."""

from typing import NamedTuple

import numpy as np

from priory._base.parameters import Bounds, Layout
from priory._base.types import Array, Floats

_LOOK_AT = 2048  # draws over all chains, evenly spaced
_BATCHES = 8  # in each chain, whose means give the effective size
_USUAL_CHAINS = 4  # with fewer, each chain is cut into more batches, to have as many in all
_BATCH_SIZE = 8  # draws that each batch should have, where the chain is long enough
_BLOCK = 64  # parameters at a time, to bound the memory
R_HAT_LIMIT = 1.05
_STUCK_PROBES = 16  # evenly spaced draws, which all equal the last in a chain that is stuck
# The effective size must be one draw in five, within this range. Vehtari et al. (2021) ask for 400.
_DRAWS_PER_EFFECTIVE = 5
_ENOUGH_EFFECTIVE = 100, 400


class Advice(NamedTuple):
    """What to change, in the words of the call that was made."""

    if_stuck: str = "Use a longer warmup, or another initial point."
    warmup: str = "warmup"
    longer: str = "draws or thin"
    on_modes: str = "priory.smc weighs modes, and priory.plot.trace shows them"


PYMC_ADVICE = Advice(
    "Check the model there with model.debug(), or pass initvals= and raise tune.",
    "tune",
    "draws",
    "pm.sample_smc weighs modes, and az.plot_trace shows them",
)


def _rank_scores(draws: Floats) -> Floats:
    """Return the logits of the draws' ranks, and their sizes, so that no scale or tail rules.

    These are the rank-normalised and the folded draws of Vehtari et al. (2021), with the logistic
    distribution in the place of the normal.

    The shapes are (chains, draws, parameters) and (2, parameters, chains, draws).
    """
    values = np.ascontiguousarray(draws.reshape(-1, draws.shape[2]).T)
    ranks = np.arange(0.5, values.shape[1])
    np.put_along_axis(values, values.argsort(), np.log(ranks / ranks[::-1]), axis=1)
    scores = values.reshape(-1, *draws.shape[:2])
    return np.stack([scores, np.abs(scores)])


def _r_hat(means: Floats, within: Floats) -> Floats:
    """From the pieces' means, on the last axis, and mean variance (Gelman and Rubin, 1992)."""
    return np.sqrt(1 + means.var(axis=-1, ddof=1) / within)


def r_hat_and_ess(draws: Floats) -> Floats:
    """Return R-hat between chains, R-hat between half chains, and the effective sample size.

    `draws` is (chains, at least 16 draws, parameters), and the result is (3, parameters).
    """
    n_chains, n_draws, _ = draws.shape
    wanted = max(_LOOK_AT // n_chains, _BATCH_SIZE * _BATCHES)
    multiple = min(_USUAL_CHAINS // n_chains, n_draws // (_BATCH_SIZE * _BATCHES))
    n_batches = _BATCHES * max(1, multiple)
    size = min(wanted, n_draws) // n_batches
    chosen = np.linspace(0, n_draws - 1, size * n_batches).astype(np.intp)
    results = []
    with np.errstate(all="ignore"):
        for start in range(0, draws.shape[2], _BLOCK):
            scores = _rank_scores(draws[:, chosen, start : start + _BLOCK])
            batches = scores.reshape(*scores.shape[:3], n_batches, size).mean(axis=-1)
            squares = np.einsum("kpcn,kpcn->kp", scores, scores) / scores[0, 0].size
            halves = batches.reshape(*scores.shape[:2], 2 * n_chains, -1).mean(axis=-1)
            split = _r_hat(halves, np.maximum(squares - (halves**2).mean(axis=-1), 0))
            whole = batches.mean(axis=-1)
            between = np.ones_like(split)
            if n_chains > 1:
                between = _r_hat(whole, np.maximum(squares - (whole**2).mean(axis=-1), 0))
            # The variance of a batch's mean is that of the draws over the batch's effective size.
            means = batches[0].reshape(scores.shape[1], -1)
            variance = squares[0] - means.mean(axis=-1) ** 2
            effective = means.shape[1] * variance / means.var(axis=-1, ddof=1)
            results.append([np.fmax(*between), np.fmax(*split), effective])
    return np.concatenate(results, axis=1)


def without_ties(draws: Floats, is_whole: Array) -> Floats:
    """Add noise to the parameters that are whole numbers, whose ties would spoil their ranks."""
    noise = np.random.default_rng(0).random(draws.shape)
    return draws + np.where(is_whole, noise, 0.0)


def varying_entries(bounds: Bounds) -> Array:
    """Return which entries a sampler can move. A map may fix some, as a correlation's diagonal."""
    is_varying = np.ones(len(bounds.lower), bool)
    for block in bounds.mapped:
        a, b = block.to_user_scale(np.random.default_rng(0).uniform(-1, 1, (2, block.free_size)))
        is_varying[block.entries] = ~np.isclose(a, b, rtol=1e-12, atol=1e-14)
    return is_varying


def chosen_entries(draws: Floats, layout: Layout, places: Array) -> tuple[Floats, Layout]:
    """Return the draws of some entries, which are given in order, and their names."""
    if len(places) == layout.ndim:
        return draws, layout
    return draws[..., places], Layout({layout.names[place]: () for place in places})


def mixing_troubles(draws: Floats, layout: Layout, advice: Advice) -> list[str]:
    """Return a sentence if the chains stick, disagree, drift or are worth too few draws."""
    n_draws = draws.shape[1]
    if not layout.ndim:
        return []
    if n_draws < 2 * _BATCHES:
        return [f"A chain of {n_draws} draws is too short to check; ask for more draws."]
    between, split, effective = r_hat_and_ess(draws)
    stuck = (draws[:, :: max(1, n_draws // _STUCK_PROBES)] == draws[:, -1:]).all(axis=1)
    if stuck.any():
        worst = int(np.argmax(stuck.any(axis=0)))
        return [f"A chain is stuck: {layout.names[worst]} hardly moves. {advice.if_stuck}"]
    if between.max() > R_HAT_LIMIT:
        return [
            f"The chains disagree about {layout.names[between.argmax()]} (R-hat "
            f"{between.max():.2f}): there may be several modes, or the run is too short. Raise "
            f"{advice.warmup}, and {advice.longer}; {advice.on_modes}."
        ]
    if split.max() > R_HAT_LIMIT:
        return [
            f"A chain drifts in {layout.names[split.argmax()]} (split R-hat {split.max():.2f}); "
            f"raise {advice.warmup}, and {advice.longer}."
        ]
    if effective.min() < np.clip(len(draws) * n_draws / _DRAWS_PER_EFFECTIVE, *_ENOUGH_EFFECTIVE):
        return [
            f"The draws of {layout.names[effective.argmin()]} are worth only about "
            f"{effective.min():.0f} independent ones; raise {advice.longer}."
        ]
    return []
