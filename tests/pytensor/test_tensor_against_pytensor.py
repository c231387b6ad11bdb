"""Every function of `pt` and `pm.math`, against real PyTensor and PyMC."""

import gc
import importlib
import inspect
import re
import warnings
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory.pymc as pm
import priory.pytensor.tensor as pt
from priory import pytensor
from tests.pytensor.tensor_cases import CASES, DATA, EDGES, INPUTS

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]

# Of complex numbers, of PyTensor's own machinery, or rare.
LEFT_OUT = {
    "tensor": """angle batched_tensordot complex_from_polar get_test_value pack permute_row_elements
        transfer unpack values_eq_approx_always_true singledispatch""",
    "tensor.linalg": """eig lu lu_factor lu_solve ordqz pivot_to_permutation qz schur
        solve_discrete_are sqrtm tridiagonal_lu_factor tridiagonal_lu_solve""",
    "tensor.special": "",
    "tensor.extra_ops": "",
}
# Arguments that PyMC 6 dropped, moved or made optional, and two of QR that we lack.
OTHER_ARGUMENTS = {
    "eigh": {"UPLO"},
    "eigvalsh": {"b"},
    "log1mexp": {"negative_input"},
    "function": {"no_default_updates"},
    "qr": {"pivoting", "lwork"},
    **{name: {"end", "steps"} for name in ("linspace", "logspace", "geomspace")},
}
IN_ONE_VERSION = r"isfinite|xlog|batched_dot|block_diagonal"
# PyTensor rounds a constant of these to float32, or cuts a series short.
ROUNDED = r"probit|geomspace|gammaincc|gammau|chi2sf"
# PyTensor fails on the derivative of these, or takes seconds over it.
NO_DERIVATIVE = r"real|imag|gamma[lu]\(|inverse_permutation|pad\(|hessian|jacobian|row|betainc\("
STEP = 1e-6


def names_of(prefix):
    def module(name):
        return importlib.import_module(prefix + name)

    module("pytensor.raise_op"), module("pytensor.tensor.signal"), module("pymc.pytensorf")
    names = {"pm": "pymc", "pt": "pytensor.tensor", "pytensor": "pytensor"}
    names |= {"views": "pytensor.scan.views"}
    until = module("pytensor.scan.utils").until
    return {key: module(name) for key, name in names.items()} | DATA | {"np": np, "until": until}


OURS = names_of("priory.")


@pytest.fixture(scope="module")
def real():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pytest.importorskip("pymc")
        names = names_of("")
    gc.freeze()  # or else most of the time goes in searching PyMC's modules for garbage
    yield names
    gc.unfreeze()


def used_by(case):
    code = re.sub(r"'[^']*'", "", case)
    return {key: x for key, x in INPUTS.items() if re.search(rf"(?<![\w.]){key}\b", code)}


def outputs_of(case, library, inputs):
    try:
        returned = eval(case, library | inputs)
    except AttributeError:
        if library is OURS or not re.search(IN_ONE_VERSION, case):
            raise
        pytest.skip("this version of PyMC lacks the function")
    is_several = isinstance(returned, list | tuple) and not re.search(
        r"shape(\[1:\]|\(.*\))?$", case
    )
    return [library["pt"].as_tensor(x) for x in (returned if is_several else [returned])]


def weights_for(arrays):
    """Random weights make one number of all the finite entries."""
    rng = np.random.default_rng(1)
    return [rng.uniform(0.5, 1.5, x.shape) * (np.abs(x * 1.0) < 1e300) for x in arrays]


def weighted(outputs, weights):
    return sum((pt.switch(w > 0, y, 0) * w).sum() for y, w in zip(outputs, weights, strict=True))


def compiled(real, inputs, outputs, optimizer=None):
    mode = real["pytensor"].compile.mode.Mode("py", optimizer)
    return real["pytensor"].function(inputs, outputs, mode=mode, on_unused_input="ignore")


def their_gradient(real, case, function, symbols, outputs, values, weights):
    """Where PyTensor has no derivative, take differences of its values."""
    pairs = zip(outputs, weights, strict=True)
    seeds = {y: real["pt"].constant(w) for y, w in pairs if y.dtype == "float64"}
    if seeds and not re.search(NO_DERIVATIVE, case):
        gradient = real["pytensor"].gradient
        with suppress(NotImplementedError, gradient.NullTypeGradError):
            slopes = gradient.grad(None, symbols, None, "ignore", False, known_grads=seeds)
            return np.concatenate([x.ravel() for x in compiled(real, symbols, slopes)(*values)])

    def total(flat):
        parts = np.split(flat, np.cumsum([x.size for x in values]))
        results = function(*(x.reshape(v.shape) for x, v in zip(parts, values, strict=False)))
        return sum((y * w).sum() for y, w in zip(results, weights, strict=True))

    point = np.concatenate([x.ravel() for x in values])
    return [(total(point + h) - total(point - h)) / (2 * STEP) for h in STEP * np.eye(point.size)]


def assert_same(found, expected, tolerance):
    for x, y in zip(found, expected, strict=True):
        assert (x.shape, x.dtype.kind) == (y.shape, y.dtype.kind.replace("u", "i"))
        # PyTensor computes in fewer bits where the inputs are small constants.
        assert_allclose(x * 1.0, y * 1.0, rtol=tolerance if y.itemsize == 8 else 1e-3, atol=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_value_and_gradient(real, case):
    values, tolerance = used_by(case), 1e-6 if re.search(ROUNDED, case) else 1e-9
    symbols = {key: real["pt"].tensor(key, shape=x.shape) for key, x in values.items()}
    outputs = outputs_of(case, real, symbols)
    function = compiled(real, list(symbols.values()), outputs)
    expected = list(map(np.asarray, function(*values.values())))

    of_data = outputs_of(case, OURS, {key: pt.constant(x) for key, x in values.items()})
    assert_same([y.eval() for y in of_data], expected, tolerance)
    if not values:
        return
    inputs = {key: pt.tensor(key, shape=(None,) * x.ndim) for key, x in values.items()}
    ours = pytensor.function(
        [*inputs.values()], outputs_of(case, OURS, inputs), on_unused_input="ignore"
    )
    assert_same(ours(**values), expected, tolerance)

    weights = weights_for(expected)
    with pm.Model() as model:
        unknowns = {key: pm.Flat(key, shape=x.shape, initval=x) for key, x in values.items()}
        pm.Potential("total", weighted(outputs_of(case, OURS, unknowns), weights))
    point = np.concatenate([x.ravel() for x in values.values()])
    value, slope = model.target().value_and_gradient(point)
    total = sum(y[w > 0] @ w[w > 0] for y, w in zip(expected, weights, strict=True))
    assert_allclose(value, total, rtol=tolerance, atol=1e-11)
    arguments = function, list(symbols.values()), outputs, list(values.values()), weights
    assert_allclose(
        slope, their_gradient(real, case, *arguments), rtol=max(1e-6, 30 * tolerance), atol=1e-8
    )


@pytest.mark.parametrize("case", EDGES)
def test_edges_and_tails(real, case):
    x = real["pt"].dscalar("x")
    y = eval(case, real | {"x": x}).astype("float64")
    slope = real["pytensor"].grad(y, x, disconnected_inputs="ignore")
    theirs = compiled(real, [x], [y, slope], "stabilize")
    x = pt.dscalar("x")
    ours = pytensor.function([x], eval(case, OURS | {"x": x}))
    with pm.Model() as model:
        pm.Potential("y", eval(case, OURS | {"x": pm.Flat("x", initval=EDGES[case][-2])}))
    target = model.target()
    tolerance = 1e-4 if re.search(ROUNDED, case) else 1e-9  # a tail magnifies the rounding
    for point in map(float, EDGES[case]):
        value, slope = theirs(point)
        found = [ours(point) * 1.0]
        if np.isfinite([point, value]).all():
            found.append(target.log_density([point]))
        assert_allclose(found, value, rtol=tolerance, atol=1e-305, err_msg=f"at {point}")
        if np.isfinite([point, value, slope]).all():
            found = target.gradient([point])
            assert_allclose(found, slope, rtol=100 * tolerance, atol=1e-15, err_msg=f"at {point}")


def differing_arguments(theirs, ours):
    own = inspect.signature(ours).parameters
    for place, wanted in enumerate(inspect.signature(theirs).parameters.values()):
        if wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD):
            continue
        if "constant_value" in theirs.__name__ and place:  # these steer a search of the graph
            continue
        if wanted.name in OTHER_ARGUMENTS.get(theirs.__name__, ()):
            continue
        found = own.get(wanted.name)
        is_placed = wanted.kind is wanted.KEYWORD_ONLY or list(own)[place:][:1] == [wanted.name]
        if not (found and is_placed and found.default == wanted.default):
            yield f"{theirs.__name__}({wanted})"


def functions_of(module):
    found = {name: getattr(module, name) for name in getattr(module, "__all__", dir(module))}
    return {name: f for name, f in found.items() if name[0] != "_" and inspect.isfunction(f)}


@pytest.mark.parametrize("path", [*LEFT_OUT, "math"])
def test_signatures(real, path):
    root = "pymc" if path == "math" else "pytensor"
    theirs, ours = (importlib.import_module(f"{x}{root}.{path}") for x in ("", "priory."))
    faults = [name for name in theirs.__all__ if not hasattr(ours, name)] if root == "pymc" else []
    for name, function in functions_of(theirs).items():
        if name in LEFT_OUT.get(path, "").split():
            assert not hasattr(ours, name)
        elif hasattr(ours, name):
            faults += differing_arguments(function, getattr(ours, name))
        else:
            faults.append(name)
    assert not faults


@pytest.mark.parametrize("name", ["scan", "map", "function", "grad", "shared"])
def test_signatures_at_the_top(real, name):
    theirs, ours = getattr(real["pytensor"], name), getattr(pytensor, name)
    assert not list(differing_arguments(theirs, ours))


def test_each_function_has_a_case():
    called = set(re.findall(r"\.(\w+)[(\[]", " ".join(CASES)))
    elsewhere = (
        r"logbern|get_|is_flat|grad|jacobian|hessian|"
        r".?(scalar|vector|matri[xc]|row|col|tensor\d?s?$)"
    )
    names = [*pt.__all__, *pt.linalg.__all__, *pt.special.__all__, *pm.math.__all__]
    functions = [x for x in names if x[0].islower() and not re.match(elsewhere, x)]
    is_function = [x for x in functions if not hasattr(pt, x) or callable(getattr(pt, x))]
    assert set(is_function) - called == set()
