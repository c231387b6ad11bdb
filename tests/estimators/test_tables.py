"""Tables and labels as people have them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import priory
from priory import BayesianMLPClassifier, BayesianMLPRegressor, DataWarning
from tests.helpers import may_warn

pytestmark = may_warn
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "dose": np.where(RNG.random(200) < 0.2, np.nan, RNG.integers(10, size=200)),
        "site": RNG.choice(np.array(["east", "north", "west", None]), 200),
        "smoker": RNG.random(200) < 0.5,
        "noise": RNG.normal(size=200),
    }
)
TRUTH = (
    TABLE["dose"].fillna(-5) / 3
    + TABLE["site"].map({"east": 0, "north": 4, "west": 1}).fillna(2)
    + TABLE["smoker"]
)
Y = TRUTH + RNG.normal(0, 0.1, 200)


def quick(kind=BayesianMLPRegressor):
    return kind((4,), method="laplace", effort=0.3, random_state=0)


@pytest.fixture(scope="module")
def model():
    return quick().fit(TABLE, Y)


def test_text_booleans_and_missing_cells_are_learnt_from():
    model = BayesianMLPRegressor(effort=0.3, random_state=0).fit(TABLE, Y)
    assert np.abs(model.predict(TABLE) - TRUTH).max() < 0.15
    assert list(model.relevance_by_name())[-1] == "noise"


FORMS = {
    "category": TABLE.astype({"site": "category"}),
    "nullable": TABLE.convert_dtypes(),
    "objects": TABLE.astype(object),
    "numbers as text": TABLE.assign(dose=TABLE["dose"].map("{:g}".format).replace("nan", " ")),
    "marked gaps": TABLE.assign(dose=TABLE["dose"].map("{:g}".format).replace("nan", "?")),
    "Polars": pl.from_pandas(TABLE),
    "Arrow": pa.table(TABLE),
    "padded text": TABLE.assign(site=(TABLE["site"] + " ").fillna("")),
    "shuffled index": TABLE.set_axis(RNG.permutation(200)),
    "array": TABLE.to_numpy(),
    "lists": TABLE.to_numpy().tolist(),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("table", FORMS.values(), ids=FORMS)
def test_any_form_gives_the_clean_result(table, model):
    assert_array_equal(quick().fit(table, Y).predict(table), model.predict(TABLE))
    assert_array_equal(model.predict(table), model.predict(TABLE))


def test_integer_categories_survive_turning_into_floats():
    codes = pd.DataFrame({"code": pd.Categorical(np.arange(90) % 3)})
    model = quick().fit(codes, np.array([0, 5, 1])[np.arange(90) % 3] + RNG.normal(0, 0.1, 90))
    assert_allclose(model.predict(pd.DataFrame({"code": [1.0, 2.0, np.nan]}))[:2], [5, 1], atol=0.1)


def with_cell(row, value):
    return TABLE.assign(noise=TABLE["noise"].astype(object).where(TABLE.index != row, value))


DAYS = pd.date_range("2020-01-01", periods=200)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (with_cell(17, "<0.01"), "'<0.01' in row 17, column \"noise\""),
        (with_cell(17, "<0.01").set_axis(TABLE.index + 1000), "in row 1017"),
        (with_cell(3, np.inf), 'inf in row 3, column "noise"'),
        (TABLE.assign(cost="1,234"), '"cost".*thousands or decimals'),
        (TABLE.assign(mass=["2 kg", "500 g"] * 100), '"mass".*one unit'),
        (TABLE.assign(when=["01/02/2020", "01/03/2020"] * 100), '"when".*day and month'),
        (with_cell(3, "<1").assign(cost="1,234"), '(?s)"noise".*"cost"'),
        (TABLE[:0], "0 sample"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(table, Y)


def test_a_stray_cell_is_named_in_prediction_too(model):
    long = pd.concat([TABLE] * 40 + [with_cell(5, "<0.01")])
    with pytest.raises(ValueError, match=r"'<0.01' in row 5 \(position 8005\)"):
        model.predict(long)


@pytest.mark.parametrize("spelling", ["{},8", "${}.80", "{}.8%", "{}.8 kg"])
def test_formatted_numbers_give_the_clean_result(spelling, tmp_path):
    whole = np.arange(200) % 50
    clean = pd.DataFrame({"x": [float(f"{n}.8") for n in whole]})
    written = pd.DataFrame({"x": [spelling.format(n) for n in whole]})
    y = whole + TABLE["noise"]
    expected = quick().fit(clean, y).predict(clean)
    quick().fit(written, y).save(tmp_path / "model")
    for table in written, clean:
        assert_array_equal(priory.load(tmp_path / "model").predict(table), expected)


@pytest.mark.parametrize("convert", [pl.from_arrow, lambda table: table], ids=["Polars", "Arrow"])
def test_categories_and_dates_in_other_frames(convert):
    table = TABLE.assign(code=pd.Categorical(["01", "20", "03", "40"] * 50), when=DAYS.date)
    other = convert(pa.Table.from_pandas(table))
    model = quick().fit(other, Y)
    assert model.feature_names_in_.tolist() == list(table)
    assert_array_equal(model.predict(other), quick().fit(table, Y).predict(table))


def test_identifiers_are_left_out(model):
    table = TABLE.assign(id=[f"P{i}" for i in range(200)])
    with pytest.warns(DataWarning, match='"id".*left out'):
        wider = quick().fit(table, Y)
    assert_array_equal(wider.predict(table), model.predict(TABLE))
    assert wider.relevance_by_name()["id"] == 0


def test_a_date_gives_trend_and_season():
    days = np.arange(0, 1460, 4)
    table = pd.DataFrame({"when": DAYS[0] + pd.to_timedelta(days, unit="D")})
    truth = days / 500 + np.sin(2 * np.pi * days / 365.25)
    y = truth + np.random.default_rng(1).normal(0, 0.1, len(days))
    assert np.abs(quick().fit(table, y).predict(table) - truth).mean() < 0.05


def test_sparse_tables():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 5)) * (rng.random((200, 5)) < 0.3)
    truth = X @ np.arange(5)
    model = quick().fit(sparse.csr_array(X), truth + rng.normal(0, 0.1, 200))
    assert model.score(sparse.coo_matrix(X), truth) > 0.999  # least squares would get 0.99997
    assert_allclose(model.predict(X), model.predict(sparse.csc_array(X)), atol=1e-3)


def test_levels_that_lost_their_zeros_warn():
    model = quick().fit(pd.DataFrame({"code": pd.Categorical(["01", "02"] * 100)}), Y)
    with pytest.warns(DataWarning, match="\"code\".*'1' for '01'") as caught:
        model.predict(pd.DataFrame({"code": [1, 2] * 5000}))
    assert len(caught) == 1


def test_case_warns_in_levels_and_labels():
    words = ["fire", "fire ", "Fire", "flood"] * 50
    with pytest.warns(DataWarning, match="\"cause\".*'Fire' and 'fire'"):
        quick().fit(TABLE.assign(cause=words), Y)
    with pytest.warns(DataWarning, match="y has.*'Fire' and 'fire'"):
        model = quick(BayesianMLPClassifier).fit(TABLE, words)
    assert model.classes_.tolist() == ["Fire", "fire", "flood"]


def test_spaces_and_unicode_form_do_not_split_a_class():
    labels = np.where(Y > 2.5, ["café", "cafe\u0301 "] * 100, "tea")
    model = quick(BayesianMLPClassifier).fit(TABLE, labels)
    assert model.classes_.tolist() == ["café", "tea"]
    assert model.score(TABLE, labels) > 0.95  # noise flips about one label in a hundred


def test_weights_may_be_one_number_and_warn_if_normalised(model):
    assert_array_equal(quick().fit(TABLE, Y, sample_weight=1).predict(TABLE), model.predict(TABLE))
    with pytest.warns(DataWarning, match="rescale"):
        quick().fit(TABLE, Y, sample_weight=np.full(200, 1 / 200))


def test_a_bad_target_is_named():
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        quick(BayesianMLPClassifier).fit(TABLE, np.column_stack([Y > 1, Y > 2]))
    with pytest.raises(ValueError, match="y has NaN in row 4"):
        quick().fit(TABLE, Y.where(Y.index != 4))
    with pytest.raises(ValueError, match="in row 2, not a label"):
        quick(BayesianMLPClassifier).fit(TABLE, ["a", "b", np.nan, "a"] * 50)
    with pytest.raises(ValueError, match="mixes text"):
        quick(BayesianMLPClassifier).fit(TABLE, ["1", 1] * 100)


@pytest.mark.parametrize(
    "spell",
    [
        lambda y: y,
        lambda y: 2.0 * y - 1,
        lambda y: y.astype(object),
        lambda y: np.where(y, "yes", "no"),
        lambda y: np.where(y, b"yes", b"no"),
        lambda y: np.where(y, "yes", "no").astype(np.dtypes.StringDType()),
        lambda y: pl.Series(np.where(y, "yes", "no"), dtype=pl.Categorical),
        lambda y: y.astype("boolean"),
        lambda y: y.map({True: "yes", False: "no"}).astype("category"),
        lambda y: DAYS.to_numpy()[y.astype(int)],
    ],
)
def test_any_labels_come_back_as_they_were_given(spell, tmp_path):
    labels = spell(Y > 2.5)
    clean = quick(BayesianMLPClassifier).fit(TABLE, (Y > 2.5).astype(int))
    quick(BayesianMLPClassifier).fit(TABLE, labels).save(tmp_path / "model")
    model = priory.load(tmp_path / "model")
    assert_array_equal(model.predict_proba(TABLE), clean.predict_proba(TABLE))
    assert np.mean(model.predict(TABLE) == np.asarray(labels)) > 0.95
