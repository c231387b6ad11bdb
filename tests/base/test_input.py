"""Data as people hold it gives the clean result; bad data gets an error that says where."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import priory

NET = priory.Network(2, (3,))
X = np.arange(12.0).reshape(6, 2) - 5
Y = np.array([0.0, 1, 1, 0, 1, 0])
W = np.arange(13.0) % 3 - 1


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(float).reshape(array.shape)
    copy[...] = array
    return copy


FORMS = {
    "list": np.ndarray.tolist,
    "integer": lambda a: a.astype(np.int16),
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">f8"),
    "object": lambda a: a.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "read-only": read_only,
    "misaligned": misaligned,
    "pandas": lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a, np.arange(len(a))[::-1]),
    "nullable": lambda a: (pd.DataFrame(a) if a.ndim == 2 else pd.Series(a)).astype("Int64"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_gives_the_clean_result(form):
    target = NET.posterior(form(X), form(Y), form(W + 2), sample_weight=form(Y + 1))
    clean = NET.posterior(X, Y, W + 2, sample_weight=Y + 1)
    assert_array_equal(target.gradient(form(W)), clean.gradient(W))
    assert_array_equal(NET.predict(form(W), form(X), form(-W)), NET.predict(W, X, -W))
    assert_array_equal(priory.hessian(target, form(W)), priory.hessian(clean, W))
    normal = priory.NormalPosterior(form(W))
    assert normal.log_density([0, 1]) == priory.NormalPosterior(W).log_density([0, 1])


@pytest.mark.parametrize("labels", [Y.astype(bool), Y[:, None], pd.DataFrame(Y), Y.astype("u1")])
def test_spellings_of_labels(labels):
    assert NET.posterior(X, labels).log_density(W) == NET.posterior(X, Y).log_density(W)


def changed(array, index, value):
    array = array.astype(type(value) if isinstance(value, float) else object)
    array[index] = value
    return array


TARGET = NET.posterior(X, Y)
THREE_CLASSES = priory.Network(2, (3,), likelihood="categorical", n_classes=3)
FRAME = pd.DataFrame(changed(X, (4, 1), np.nan), columns=["height", "age"])
FAULTS = {
    "X has NaN in row 4, column 1": lambda: NET.posterior(FRAME.to_numpy(), Y),
    'X has NaN in row 4, column "age"': lambda: NET.predict(W, FRAME),
    "X has infinity in row 2, column 0": lambda: NET.posterior(changed(X, (2, 0), -np.inf), Y),
    "X has '<1' in row 3, column 1": lambda: NET.posterior(changed(X, (3, 1), "<1"), Y),
    "X has a masked value in row 2": lambda: NET.posterior(np.ma.masked_equal(X, 0), Y),
    "X has dtype complex": lambda: NET.posterior(X + 1j, Y),
    "X is not a rectangular": lambda: NET.predict(W, [[1, 2], [3]]),
    "X has no rows": lambda: NET.posterior(X[:0], Y[:0]),
    r"X must have shape \(rows, 2\)": lambda: NET.posterior(X.T, Y),
    "y has NaN in row 5": lambda: NET.posterior(X, changed(Y, 5, np.nan)),
    "y has 5 values; it needs 6": lambda: NET.posterior(X, Y[1:]),
    "y has -1 in row 0; labels must be 0 or 1": lambda: NET.posterior(X, 2 * Y - 1),
    "y has 0.5 in row 1": lambda: NET.posterior(X, Y / 2),
    "y has 3 in row 1.*0 to 2": lambda: THREE_CLASSES.posterior(X, 3 * Y),
    "y must be one column": lambda: NET.posterior(X, X),
    "prior_precision must be positive, but is 0": lambda: NET.posterior(X, Y, 0),
    "prior_precision must be positive, but is -1 in row 0": lambda: NET.sample_prior(1, W),
    "prior_precision has 6 values; it needs 13": lambda: NET.posterior(X, Y, Y + 1),
    "sample_weight is -1 in row 1": lambda: NET.posterior(X, Y, sample_weight=-Y),
    "sample_weight is zero in every row": lambda: NET.posterior(X, Y, sample_weight=0 * Y),
    "noise_std applies to": lambda: NET.posterior(X, Y, noise_std=2),
    "dtype must be one of": lambda: NET.posterior(X, Y, dtype="float16"),
    "too large for dtype": lambda: NET.posterior(1e300 * X, Y, dtype="float32"),
    r"weights must have shape \(13,\)": lambda: NET.predict(W[1:], X),
    "linearize_at has 6 values": lambda: NET.predict(W, X, Y),
    "outputs overflow": lambda: NET.predict(1e200 * W, X),
    "x has 6 values; it needs 13": lambda: TARGET.gradient(Y),
    "x has NaN in row 2": lambda: TARGET.log_density(changed(W, 2, np.nan)),
    "x has infinity in row 2": lambda: TARGET.gradient(changed(W, 2, np.inf)),
    "initial has 6 values": lambda: priory.find_map(TARGET, Y),
    "initial must have shape": lambda: priory.metropolis(TARGET, Y),
    r"hidden\[1\] must be a whole number": lambda: priory.Network(2, (3, 0)),
    "activation must be one of": lambda: priory.Network(activation="sigmoid"),
    "n_classes is needed": lambda: priory.Network(likelihood="categorical"),
    "weights, and the limit is": lambda: priory.Network(2, (10**5, 10**5)),
    "dense matrix.*limit is 10,000": lambda: priory.laplace(
        priory.Network(2, (5000,)).posterior(X, Y)
    ),
    "data has no rows": lambda: priory.NormalPosterior([]),
    "data is 2 in every row": lambda: priory.NormalPosterior([2, 2]),
    "std_prior has scale -1": lambda: priory.NormalPosterior(W, std_prior=(1, -1)),
    "rng must be None": lambda: NET.sample_prior(1, rng="seed"),
    "draws must be a whole number": lambda: priory.nuts(TARGET, draws=2.5),
    "target_accept must be between 0 and 1": lambda: priory.nuts(TARGET, target_accept=1),
    "proposal must be positive": lambda: priory.metropolis(TARGET, proposal=0),
    "unexpected keyword argument 'drows'": lambda: priory.metropolis(TARGET, drows=3),
    "a plain function needs initial": lambda: priory.metropolis(np.sum),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        FAULTS[message]()


@pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")
def test_the_callers_arrays_are_neither_changed_nor_kept():
    rows, labels, start, precision = X.copy(), Y.copy(), W.copy(), W + 2
    target = NET.posterior(rows, labels, precision)
    for call in (priory.gradient_ascent, priory.find_map, priory.laplace):
        call(target, start, rng=0)
    for call in (priory.metropolis, priory.nuts):
        call(target, start, draws=5, warmup=5, rng=0)
    NET.predict(start, rows, start)
    assert_array_equal(np.hstack([rows.ravel(), labels, start]), np.hstack([X.ravel(), Y, W]))
    before = target.log_density(W)
    rows[:], labels[:], precision[:] = 0, 0, 9
    assert target.log_density(W) == before
