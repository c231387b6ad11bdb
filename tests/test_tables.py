"""Tables and labels as people have them."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import may_warn
from numpy.testing import assert_allclose, assert_array_equal

import priory
from priory import BayesianMLPClassifier, BayesianMLPRegressor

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


def test_an_unseen_category_is_unknown(model):
    rows = TABLE.iloc[[0] * 4].assign(site=["south", "elsewhere", "east", "north"])
    south, elsewhere, east, north = model.predict(rows)
    assert east < south == elsewhere < north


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
        (TABLE.assign(when=DAYS), '"when" of X holds dates'),
        (TABLE.assign(when=DAYS.tz_localize("UTC")), '"when" of X holds dates'),
        (TABLE.assign(when=DAYS.to_period("M")), '"when" of X holds dates'),
        (TABLE.assign(when=DAYS - DAYS[0]), '"when" of X holds dates'),
        (TABLE.assign(when=datetime.date(2020, 1, 1)), '"when" of X holds dates'),
        (TABLE.assign(when=DAYS.strftime("%Y-%m-01")), '"when" of X holds dates'),
        (TABLE.assign(id=[f"P{i}" for i in range(200)]), '"id" of X is text.*identifier'),
        (with_cell(17, "<0.01"), "'<0.01' in row 17, column \"noise\""),
        (with_cell(170, "n/a").astype(str)[["noise"]], "'n/a' in row 170"),
        (with_cell(3, np.inf), 'inf in row 3, column "noise"'),
        (TABLE[:0], "0 sample"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(table, Y)


def test_a_stray_cell_is_named_in_prediction_too(model):
    long = pd.concat([TABLE] * 40 + [with_cell(5, "<0.01")])
    with pytest.raises(ValueError, match="'<0.01' in row 8005"):
        model.predict(long)


def test_a_bad_target_is_named():
    with pytest.raises(ValueError, match="MultiOutputRegressor"):
        quick().fit(TABLE, np.column_stack([Y, Y]))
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
    assert np.mean(model.predict(TABLE) == np.asarray(labels)) > 0.9
