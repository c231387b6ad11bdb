"""Holds a distribution of `priory.pymc` to the same one in real PyMC.

A test that calls these is skipped where PyMC is absent, and should be marked `long`.
"""

import inspect
import warnings
from collections import defaultdict

import numpy as np
import pytest

import priory.pymc as ours
from priory._graph.array import as_expression
from priory._graph.node import variable
from priory._graph.ops.reductions import total
from priory._graph.program import Density

SHARES = np.array([1e-9, 0.013, 0.31, 0.5, 0.77, 0.9993, -0.1, 1.1])
GRADIENT_SLACK = 100  # PyTensor sums series for some derivatives, to about eight digits
DIFFERENCE_STEP, DIFFERENCE_TOLERANCE = 2e-6, 1e-4


def real_pymc():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.importorskip("pymc")


def is_pymc_5():
    return real_pymc().__version__.startswith("5.")


def compare_signature(name, differing=()):
    """Each argument of PyMC's `dist` must be ours too, in its place and with its default."""
    theirs = inspect.signature(getattr(real_pymc(), name).dist).parameters.values()
    own = dict(inspect.signature(getattr(ours, name)).parameters)
    del own["name"]
    for place, wanted in enumerate(theirs):
        if wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD) or wanted.name in differing:
            continue
        assert wanted.name in own, f"{name} lacks {wanted.name}"
        found = own[wanted.name]
        if wanted.kind is wanted.POSITIONAL_OR_KEYWORD:
            assert (found.kind, list(own).index(found.name)) == (wanted.kind, place), found
        assert found.default == wanted.default, f"{name} has {found}, and PyMC {wanted}"


def compare(build, parameters, values, *, edges=(), invalid=(), fixed=(), **options):
    """Compare log density, log cdf, inverse cdf, gradients, start, transform, shape and dtype.

    Parameters
    ----------
    build : callable
        ``build(pm, **parameters)`` returns a ``.dist()`` of the library `pm`.
    parameters : list of dict
        Floats and float arrays are symbolic in both libraries, and are differentiated. Anything
        else, such as an int or a shape, is passed as it is. PyMC compiles once for each group of
        sets that differ only in their floats.
    values, edges : list
        Each entry is one value, of any shape that broadcasts with the distribution's. Gradients
        are compared at those `values` where the result is finite, and never at `edges`.
    invalid : list of dict
        Parameters for which PyMC raises or gives no finite density. Ours must give -inf.
    fixed : tuple of str
        Float parameters to pass as they are.
    skip : tuple of str
        Any of "logcdf", "icdf", "support_point", "transform", "dtype", "gradient" and
        "value gradient". What PyMC does not implement is skipped without being asked.
    exact : dict, optional
        Arbiters for "logp", "logcdf", "icdf" or "support_point", as ``f(value, **parameters)``.
        Where we differ from PyMC we must agree with the arbiter. There, and where PyMC has no
        finite gradient, ours must agree with differences.
    rtol : float
    """
    groups = defaultdict(list)
    for is_valid, sets in ((True, parameters), (False, invalid)):
        for each in sets:
            held, free = split_floats(each, fixed)
            layout = tuple((key, x.shape) for key, x in free.items())
            groups[layout, repr(held)].append((held, free, is_valid))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for group in groups.values():
            held, example, _ = group[0]
            pair = _Pair(build, held, example, np.asarray(values[0]), **options)
            for _, free, is_valid in group:
                if is_valid:
                    pair.compare_description(free)
                    pair.compare_functions(free, values, edges)
                else:
                    pair.compare_refusal(free, values[0])


def split_floats(parameters, fixed):
    """Return the parameters that are passed as they are, and those that are symbolic."""
    free = {
        key: np.asarray(x, float)
        for key, x in parameters.items()
        if key not in fixed and np.asarray(x).dtype.kind == "f"
    }
    return {key: x for key, x in parameters.items() if key not in free}, free


def compiled_sum(function, build, held, example, value_shape):
    """Compile the sum of ``function(rv, value)``, by the value and then the free parameters."""
    shapes = [value_shape, *(x.shape for x in example.values())]
    ends = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes)]).tolist()
    flat = variable("x", (ends[-1],))
    value, *parts = (
        as_expression(flat)[start:end].reshape(shape)
        for start, end, shape in zip(ends, ends[1:], shapes, strict=False)
    )
    rv = build(ours, **held, **dict(zip(example, parts, strict=True)))
    return Density(total(function(rv, value).node), flat).evaluator()


class _Pair:
    """One distribution in both libraries, as functions of its float parameters."""

    def __init__(self, build, held, example, value, skip=(), exact=None, rtol=1e-8):
        self.build, self.held, self.names = build, held, list(example)
        self.skip, self.exact, self.rtol = skip, exact or {}, rtol
        self.pymc = real_pymc()
        import pytensor

        # By default, PyTensor takes the log of a small constant in single precision.
        with pytensor.config.change_flags(cast_policy="numpy+floatX"):
            self._compile_theirs(example, value)
        self.programs = {
            name: compiled_sum(getattr(ours, name), build, held, example, value.shape)
            for name in ("logp", "logcdf")
            if name in self.theirs
        }

    def _compile_theirs(self, example, value):
        import pytensor
        import pytensor.tensor as pt
        from pymc.distributions.distribution import support_point

        mode = pytensor.compile.mode.Mode(linker="py", optimizer=None)
        inputs = [pt.tensor(key, shape=x.shape, dtype="float64") for key, x in example.items()]
        self.rv = self.build(self.pymc, **self.held, **dict(zip(example, inputs, strict=True)))
        self.is_discrete = not self.rv.dtype.startswith("float")

        def compiled(outputs, *first):
            return pytensor.function([*first, *inputs], outputs, mode, on_unused_input="ignore")

        x = pt.tensor("value", shape=value.shape, dtype="int64" if self.is_discrete else "float64")
        self.theirs, self.their_slopes = {}, {}
        for name in {"logp", "logcdf", "icdf"} - set(self.skip):
            at = pt.tensor("share", shape=(), dtype="float64") if name == "icdf" else x
            try:
                result = getattr(self.pymc, name)(self.rv, at)
            except NotImplementedError:
                assert name != "logp"
                continue
            self.theirs[name] = compiled(result, at)
            if name == "logp" and "gradient" not in self.skip:
                by = inputs if self.is_discrete else [x, *inputs]
                slopes = pytensor.grad(
                    result.sum(), by, disconnected_inputs="ignore", null_gradients="return"
                )
                if by and all(isinstance(each.type, pt.TensorType) for each in slopes):
                    self.their_slopes[name] = compiled(slopes, x)
        if "support_point" not in self.skip:
            self.their_start = compiled(support_point(self.rv))
        static = self.rv.type.shape  # which needs no draw
        self.their_shape = compiled(self.rv.shape) if None in static else lambda *_: static

    def _agree(self, found, wanted, slack=1):
        found, wanted = np.asarray(found, float), np.asarray(wanted, float)
        return np.isclose(found, wanted, slack * self.rtol, slack * self.rtol / 100, equal_nan=True)

    def _settle(self, name, found, wanted, value, free):
        """Return whether the arbiter had to overrule PyMC."""
        where = f"{name} at {value} with {self.held | free}: ours {found}, PyMC's {wanted}"
        assert np.shape(found) == np.shape(wanted), where
        agrees = self._agree(found, wanted)
        if agrees.all():
            return False
        assert name in self.exact, where
        truth = self.exact[name](value, **self.held, **free)
        assert (agrees | self._agree(found, truth)).all(), f"{where}, exactly {truth}"
        return True

    def compare_description(self, free):
        from pymc.distributions.transforms import _default_transform

        rv = self.build(ours, **self.held, **free)
        assert rv.node.shape == tuple(self.their_shape(*free.values()))
        if "dtype" not in self.skip:
            assert rv.dtype == self.rv.dtype
        if "transform" not in self.skip:
            both = (
                rv.distribution.support.bijection(),
                _default_transform(self.rv.owner.op, self.rv),
            )
            found, wanted = (getattr(each, "name", None) for each in both)
            assert found == wanted, f"our transform is {found}, and PyMC's {wanted}"
        if "support_point" not in self.skip:
            start = np.broadcast_to(rv.whole_distribution().support_point().eval(), rv.node.shape)
            self._settle("support_point", start, self.their_start(*free.values()), None, free)

    def compare_functions(self, free, values, edges):
        rv = self.build(ours, **self.held, **free)
        for name, theirs in self.theirs.items():
            points = SHARES if name == "icdf" else [*values, *edges]
            for index, value in enumerate(map(np.asarray, points)):
                found = getattr(ours, name)(rv, value).eval()
                if name == "icdf" and self.is_discrete and not 0 <= value <= 1:
                    assert np.isnan(found).all()  # without a compiler, PyMC cannot cast its NaN
                    continue
                wanted = theirs(value, *free.values())
                is_overruled = self._settle(name, found, wanted, value, free)
                if name == "icdf":
                    continue
                point = _flattened([value, *free.values()])
                summed, slope = self.programs[name].value_and_gradient(point)
                where = f"{name} at {value} with {self.held | free}"
                assert self._agree(summed, found.sum()), f"{where}: {summed} compiled, {found}"
                if index < len(values) and np.isfinite(summed) and "gradient" not in self.skip:
                    self._compare_slope(name, slope, value, free, is_overruled, where)

    def _compare_slope(self, name, slope, value, free, is_overruled, where):
        point = _flattened([value, *free.values()])
        wanted = np.full(point.size, np.nan)
        if name in self.their_slopes:
            theirs = _flattened(self.their_slopes[name](value, *free.values()))
            wanted[point.size - theirs.size :] = theirs
        first = value.size if self.is_discrete or "value gradient" in self.skip else 0
        for i in range(first, point.size):
            assert np.isfinite(slope[i]), f"{where}: the gradient is {slope}"
            is_rounding = 0 < abs((slope[i] - wanted[i]) * point[i]) < 1e-14
            if is_rounding or self._agree(slope[i], wanted[i], GRADIENT_SLACK):
                continue
            message = f"{where}: entry {i} of the gradient is {slope[i]}, and PyMC's {wanted[i]}"
            assert is_overruled or not np.isfinite(wanted[i]), message
            assert_is_slope(self.programs[name].log_density, point, i, slope[i], message)

    def compare_refusal(self, free, value):
        from pymc.logprob.utils import ParameterValueError

        where = f"with {self.held | free}"
        try:
            theirs = self.theirs["logp"](value, *free.values()).sum()
        except (ParameterValueError, AssertionError):
            theirs = -np.inf
        assert not np.isfinite(theirs), f"PyMC has a density {where}"
        point = _flattened([value, *free.values()])
        assert self.programs["logp"].log_density(point) == -np.inf, where


def assert_is_slope(function, point, i, slope, message):
    """Compare with a central difference, unless a step leaves the support."""
    step, direction = DIFFERENCE_STEP * (abs(point[i]) or 1), np.arange(point.size) == i
    around = np.array([function(point + k * step * direction) for k in (-2, -1, 1, 2)])
    if np.isfinite(around).all():
        difference = around @ [1, -8, 8, -1] / (12 * step)
        noise = 1e-13 * (1 + abs(around[0])) / step
        is_close = abs(slope - difference) <= DIFFERENCE_TOLERANCE * abs(difference) + noise
        assert is_close, f"{message}; by differences {difference}"


def _flattened(arrays):
    return np.concatenate([np.ravel(x) for x in arrays], dtype=float)
