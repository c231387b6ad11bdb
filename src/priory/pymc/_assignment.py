"""Decides which method updates each free variable, from the steps that `sample` was given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory._backend import backend
from priory._base.types import Array
from priory._base.validation import as_count, as_positive
from priory._distributions.composed import has_atoms
from priory._distributions.discrete import Bernoulli, Categorical, PointMass
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError
from priory._inference import metropolis, nuts
from priory._inference.blocks import Block, compact
from priory._inference.chain import Sampler
from priory._inference.compound import Compound, with_sums
from priory._inference.trace import Trace
from priory._models.graph_target import GraphTarget
from priory.pymc._model import Model
from priory.pymc._variable import Variable
from priory.pymc.step_methods import (
    NUTS,
    BinaryGibbsMetropolis,
    BinaryMetropolis,
    BlockedStep,
    CategoricalGibbsMetropolis,
    DEMetropolis,
    DEMetropolisZ,
    HamiltonianMC,
    Metropolis,
    Slice,
)
from priory.pymc.step_methods.compound import flatten_steps

_BINARY = (BinaryGibbsMetropolis, BinaryMetropolis)
_GIBBS = (*_BINARY, CategoricalGibbsMetropolis)
_METROPOLIS = (Metropolis, DEMetropolis, DEMetropolisZ)
STEP_CLASSES: dict[str, type[BlockedStep]] = {
    kind.name: kind for kind in (NUTS, HamiltonianMC, Slice, *_METROPOLIS, *_GIBBS)
}
_OWN_HOOKS = ("step", "astep")  # a class that has one of these is a user's own method
# Joint Metropolis steps learn a covariance (Haario, Saksman and Tamminen, 2001), in a number of
# steps that grows as its size. Beyond this many entries, each takes steps of its own.
_LARGEST_JOINT = 100


def _checked_steps(step: Any) -> list[BlockedStep]:
    steps = flatten_steps(step)
    for each in steps:
        if isinstance(each, type):
            raise TypeError(f"step is the class {each.__name__}; call it, as {each.__name__}()")
        if any(hasattr(each, hook) for hook in _OWN_HOOKS):
            raise UnsupportedError(
                f"the step {type(each).__name__}, which is written in Python,",
                "leave it out, and its variables get a native update",
            )
        if not isinstance(each, tuple(STEP_CLASSES.values())):
            raise UnsupportedError(f"step={each!r}", "pass one of pm.step_methods, or a list")
    return steps


def _variables_of(step: BlockedStep, model: Model) -> list[Variable]:
    if step.names is None:
        suited = [v for v in model.free_RVs if _fault(step, v) is None]
        return suited or list(model.free_RVs)
    by_name = {str(v.name).removesuffix("_unobserved"): v for v in model.free_RVs}
    by_name |= {name: v for v in model.free_RVs for name in (v.value_name, str(v.name))}
    if strangers := step.names - by_name.keys():
        raise ValueError(
            f"{type(step).__name__} was given {min(strangers)!r}, which is no free variable of "
            "the model"
        )
    return [by_name[name] for name in step.names]


def _ends(variable: Variable) -> tuple[Array, Array]:
    """Return the whole numbers between which each entry lies, whatever the unknowns are."""
    low, high = (
        np.broadcast_to(_known(end, default), variable.node.shape)
        for end, default in zip(variable.support.ends(), (-math.inf, math.inf), strict=True)
    )
    return np.ceil(low), np.floor(high)


def _known(end: Expression, default: float) -> Any:
    return end.node.value.astype(float) if end.node.is_constant else default


def _fault(step: BlockedStep, variable: Variable) -> str | None:
    """Return what a step needs of a variable, if this one is not so."""
    if isinstance(step, NUTS | Slice) and variable.is_discrete:
        return "continuous"
    if isinstance(step, _GIBBS) and not variable.is_discrete:
        return "discrete"
    return None


def _usual_step(variable: Variable) -> type[BlockedStep]:
    """Return the class that PyMC would choose, whose statistics are then recorded."""
    if not variable.is_discrete:
        return NUTS
    if isinstance(variable.distribution, Bernoulli):
        return BinaryGibbsMetropolis
    is_categorical = isinstance(variable.distribution, Categorical)
    return CategoricalGibbsMetropolis if is_categorical else Metropolis


def _site_sizes(variable: Variable) -> tuple[int, ...]:
    """The entries of a discrete event move together, since their sum may be fixed."""
    if not variable.event_ndim:
        return (1,)
    total = getattr(variable.distribution, "n", None)
    if isinstance(total, Expression) and not total.node.is_constant:
        raise UnsupportedError(
            f"sampling {variable.label}, whose total n is unknown too,",
            "give each count a Poisson prior, and make n their sum",
        )
    whole_events = (math.prod(variable.node.shape[-variable.event_ndim :]),)
    return getattr(variable.distribution, "site_sizes", whole_events)


def check_atoms(variable: Variable) -> None:
    distribution = variable.distribution
    if isinstance(distribution, PointMass):
        if not distribution.c.node.is_constant:
            raise UnsupportedError(
                f"sampling {variable.label}, a DiracDelta at a random point,",
                "use pm.Deterministic",
            )
    elif has_atoms(distribution):
        raise UnsupportedError(
            f"sampling {variable.label}, which has both a density and single points of mass,",
            "sample an indicator or the uncensored value, and derive it with pm.Deterministic",
        )


def _block(variable: Variable, step: BlockedStep, size: int) -> Block:
    if not size or isinstance(variable.distribution, PointMass):
        return Block(variable.coordinates.name, size, "fixed")
    block = Block(variable.coordinates.name, size, "nuts")
    if isinstance(step, Slice):
        block = replace(block, method="slice", tunes=step.tune, stats=("nstep_out", "nstep_in"))
    elif isinstance(step, Metropolis):
        stats = ("accept", "accepted", "scaling")
        block = replace(block, method="metropolis", tunes=step.tune, stats=stats)
    elif isinstance(step, BinaryMetropolis):
        block = replace(block, stats=("accept", "p_jump"))
    if variable.is_discrete:
        low, high = map(compact, _ends(variable))
        sites = _site_sizes(variable)
        block = replace(block, method="discrete", low=low, high=high, site_sizes=sites)
    return block


class Assignment:
    """Each free variable's step.

    Parameters
    ----------
    model : Model
    step : step, list of steps or None
    options : dict
        Keywords for the steps that are assigned automatically, under their classes' names. Those
        for NUTS hold for a NUTS step that was given, too.
    """

    def __init__(self, model: Model, step: Any, options: Mapping[str, Mapping[str, Any]]) -> None:
        self.variables = list(model.free_RVs)
        chosen: dict[Variable, BlockedStep] = {}
        # A step that names its variables comes before one that takes all.
        for each in sorted(_checked_steps(step), key=lambda each: each.names is None):
            for variable in _variables_of(each, model):
                if fault := _fault(each, variable):
                    raise ValueError(
                        f"{type(each).__name__} needs {fault} variables, and {variable.label} is "
                        "not; leave it to be assigned automatically"
                    )
                chosen.setdefault(variable, each)
        self.automatic = [v.coordinates.name for v in self.variables if v not in chosen]
        usual = {name: STEP_CLASSES[name](**own) for name, own in options.items()}
        for variable in self.variables:
            check_atoms(variable)
            if variable not in chosen:
                kind = _usual_step(variable)
                chosen[variable] = usual.setdefault(kind.name, kind())
        self.steps = [chosen[variable] for variable in self.variables]

        smooth = [each for each in self.steps if isinstance(each, NUTS)] or [NUTS()]
        given = options.get("nuts", {})
        accept = given.get("target_accept", max(each.target_accept for each in smooth))
        depth = given.get("max_treedepth", max(each.max_treedepth for each in smooth))
        self.target_accept = as_positive("target_accept", accept, below=1)
        self.max_tree_depth = as_count("max_treedepth", depth)

    def _blocks(self, target: GraphTarget) -> list[Block]:
        sizes = [place.stop - place.start for place in target._free_layout.slices.values()]
        blocks = list(map(_block, self.variables, self.steps, sizes))
        for step in {id(each): each for each in self.steps}.values():
            widths = np.ravel(getattr(step, "widths", getattr(step, "w", 1.0)))
            own = [index for index, each in enumerate(self.steps) if each is step]
            ends = np.cumsum([sizes[index] for index in own])
            if len(widths) not in (1, ends[-1]):
                raise ValueError(
                    f"{type(step).__name__} has {len(widths)} scales, and its variables "
                    f"{ends[-1]} entries on their unconstrained scales"
                )
            parts = np.split(np.broadcast_to(widths, ends[-1]), ends[:-1])
            for index, part in zip(own, parts, strict=True):
                blocks[index] = replace(blocks[index], widths=compact(part))
        return blocks

    def sampler(
        self, target: GraphTarget, tune: int | None, metric: str, keeps_warmup: bool
    ) -> Sampler:
        """Return the sampler that takes these steps."""
        blocks = self._blocks(target)
        ndim = target._free_ndim
        loops = backend.get()
        tune = None if tune is None else as_count("tune", tune, 0)
        is_joint = all(b.method == "metropolis" and b.tunes for b in blocks if b.size)
        if is_joint and ndim <= _LARGEST_JOINT:
            # Each draw, and so each of `tune`, is several steps.
            warmup, thin = metropolis.usual_lengths("adaptive", ndim)
            if tune is not None:
                warmup = thin * tune
            elif keeps_warmup:
                warmup -= warmup % thin
            return metropolis.Metropolis(
                ndim,
                warmup,
                thin,
                "adaptive",
                None,
                loops,
                keeps_warmup=keeps_warmup,
                restarts=True,
            )
        settings = self.target_accept, self.max_tree_depth, metric, loops
        n_smooth = sum(block.size for block in blocks if block.method == "nuts")
        if tune is None:
            tune = nuts.usual_warmup(n_smooth or ndim, metric)
        options: dict[str, Any] = {"keeps_warmup": keeps_warmup, "restarts": n_smooth > 0}
        options["max_rank"] = nuts.usual_rank(n_smooth, metric) if n_smooth else 0
        if n_smooth == ndim:
            options["n_hierarchical"] = nuts.count_hierarchical(target)
            return nuts.Nuts(ndim, tune, 1, *settings, is_detailed=True, refines=True, **options)
        every = tuple(with_sums(target, blocks, self.automatic))
        return Compound(ndim, tune, 1, every, *settings, **options)

    def derived_stats(self, trace: Trace) -> dict[str, Array]:
        """Return PyMC's statistics for these steps that the sampler has in another form."""
        if isinstance(trace._sampler, metropolis.Metropolis):
            return _joint_metropolis_stats(trace, self.steps)
        if any(isinstance(each, HamiltonianMC) for each in self.steps):
            lengths = trace.stats["n_steps"] * trace.stats["step_size"]
            moved = trace.stats["index_in_trajectory"] != 0
            own = {"accept": trace.stats["acceptance_rate"], "accepted": moved}
            return {k: v for k, v in own.items() if k not in trace.stats} | {"path_length": lengths}
        return {}


def _joint_metropolis_stats(trace: Trace, steps: Sequence[BlockedStep]) -> dict[str, Array]:
    """Each is one number for a chain's steps after warm-up, and is repeated for its draws."""
    taken = max(1, int(trace._states[0]["step"][0]) - trace.warmup)
    rates = np.array([state["accepted"] for state in trace._states]) / taken
    scales = np.array([state["scale"] for state in trace._states])
    stats = {"accept": rates, "accepted": rates, "scaling": scales}
    if any(isinstance(step, DEMetropolis) for step in steps):
        stats["lambda"] = scales / math.sqrt(2)  # a difference of two draws has twice the variance
    return {name: np.broadcast_to(x, trace.draws.shape[:2]) for name, x in stats.items()}
