"""What each kind of column, container and label is read as."""

import datetime as dt
import decimal
import json
import pickle
import uuid
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from priory._base.alerts import DataWarning
from priory._base.limits import MAX_LEVELS
from priory._estimators.tables import (
    GAP,
    TableReader,
    column_names,
    column_values,
    count_rows,
    label_numbers,
    labels_entry,
    read_labels,
    read_target,
    read_weights,
    restore_labels,
    with_column,
)

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


def frame(cells):
    return pd.DataFrame({"x": cells})


def learn(cells):
    return TableReader.learn(frame(cells))


def assert_same(table, expected):
    assert_array_equal(table.numbers, expected.numbers, strict=True)
    assert_array_equal(table.codes, expected.codes, strict=True)


def saved(reader):
    return TableReader.restore(json.loads(json.dumps(reader.contents(), allow_nan=False)))


# Containers

MIXED = pd.DataFrame(
    {
        "dose": [1.5, NAN, 3.0, 4.0] * 15,
        "site": ["east", "west", None, "east"] * 15,
        "count": pd.array([1, None, 3, 4] * 15, dtype="Int64"),
        "smoker": pd.array([True, False, None, True] * 15, dtype="boolean"),
        "code": pd.Categorical(["01", "02", "10", None] * 15),
        "price": ["$1.50", "?", "$2,000.00", None] * 15,
        "day": pd.date_range("2021-03-01", periods=60).where(np.arange(60) != 1),
        "at": pd.date_range("2021-03-27", periods=60, freq="h", tz="Europe/Paris"),
        "wait": pd.to_timedelta([36, None, 12, 6] * 15, unit="h"),
        "opens": [dt.time(6), None, dt.time(12), dt.time(18)] * 15,
        "cost": [decimal.Decimal("1.25"), None, decimal.Decimal(2), decimal.Decimal(3)] * 15,
    }
)
ARROW = pa.Table.from_pandas(MIXED)
CONTAINERS = {
    "pandas": MIXED,
    "nullable": MIXED.convert_dtypes(),
    "pandas on Arrow": ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "repeated names": MIXED.set_axis(["a"] * 11, axis=1),
    "other names": MIXED.set_axis([(1, 2), *range(10)], axis=1),
    "Polars": pl.from_arrow(ARROW),
    "Polars dates": pl.from_arrow(ARROW).cast(
        {"day": pl.Date, "code": pl.Enum(["01", "02", "10"])}
    ),
    "Arrow": ARROW,
    "Arrow in chunks": pa.concat_tables([ARROW[:7], ARROW[7:]]),
    "Arrow, repeated names": ARROW.rename_columns(["a"] * 11),
    "record batch": ARROW.to_batches()[0],
}


def test_a_mixed_table():
    reader, table = TableReader.learn(MIXED)
    assert reader.number_source.tolist() == [0, 2, 3, 5, 6, 6, 6, 7, 7, 7, 8, 9, 9, 10]
    assert reader.category_source.tolist() == [1, 4]
    assert reader.levels == [["east", "west"], ["01", "02", "10"]]
    assert table.codes[:4].tolist() == [[0, 0], [1, 1], [GAP, 2], [0, GAP]]
    without_seasons = np.delete(table.numbers[0], [5, 6, 8, 9, 11, 12])
    assert without_seasons.tolist() == [1.5, 1, 1, 1.5, 18687, 18713, 1.5, 1.25]
    assert np.flatnonzero(~np.isnan(table.numbers[1])).tolist() == [2, 7, 8, 9]


@pytest.mark.parametrize("X", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_reads_alike(X):
    clean, expected = TableReader.learn(MIXED)
    reader, table = TableReader.learn(X)
    assert reader.contents() == clean.contents()
    assert_same(table, expected)
    assert count_rows(X) == 60
    for rows in (slice(0, 1), slice(1, 2), slice(2, 9), slice(0, 60)):
        found = reader.read(X[rows])
        assert_array_equal(found.numbers, expected.numbers[rows])
        assert_array_equal(found.codes, expected.codes[rows])


@pytest.mark.parametrize(
    "X", [*CONTAINERS.values(), MIXED.to_numpy(), MIXED.to_numpy().tolist()], ids=type
)
def test_a_column_can_be_set_to_one_of_its_values(X):
    reader, table = TableReader.learn(MIXED)
    for column in range(11):
        changed = with_column(X, column, column_values(X, column)[0])
        numbers, codes = table.numbers.copy(), table.codes.copy()
        for block, source in (numbers, reader.number_source), (codes, reader.category_source):
            block[:, source == column] = block[0, source == column]
        assert_same(reader.read(changed), table._replace(numbers=numbers, codes=codes))
        assert column_names(changed) == column_names(X)
    assert_same(reader.read(X), table)


GRID = np.array([[0, 1, 0], [2, 0, 3], [0, 0, 4]])


@pytest.mark.parametrize(
    "X",
    [
        *(GRID.astype(kind) for kind in ["f2", ">f8", "g", "u1", "O", "U3", "S3", "T"]),
        np.asfortranarray(GRID),
        GRID.tolist(),
        tuple(GRID),
        pd.DataFrame(GRID).astype(pd.SparseDtype(int, 0)),
    ],
)
def test_any_array_of_numbers(X):
    numbers = TableReader.learn(X)[1].numbers
    assert_array_equal(numbers, GRID.astype(float), strict=True)
    assert numbers.flags.c_contiguous
    assert TableReader.learn(with_column(X, 1, 0.5))[1].numbers[:, 1].tolist() == [0.5] * 3


def test_masked_cells_are_gaps():
    for cells in GRID, GRID.astype(str):
        table = TableReader.learn(np.ma.masked_array(cells, GRID == 0))[1]
        assert_array_equal(table.numbers, np.where(GRID == 0, NAN, GRID))


def test_numbers_given_as_a_category_with_gaps():
    reader, _ = TableReader.learn(GRID[:, :2])
    X = pd.DataFrame({"a": [1, 2], "b": pd.Categorical([3, None])})
    assert_array_equal(reader.read(X).numbers, [[1, 3], [2, NAN]])


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_sparse_stays_sparse(form, kind):
    X = kind(GRID).asformat(form)
    reader, table = TableReader.learn(X)
    assert isinstance(table.numbers, sparse.csr_array)
    assert_array_equal(table.numbers.toarray(), GRID)
    assert_array_equal(reader.read(GRID).numbers, GRID)
    assert column_values(X, 2).tolist() == [0, 3, 4]
    assert with_column(X, 0, 0.5).toarray().tolist() == [[0.5, 1, 0], [0.5, 0, 3], [0.5, 0, 4]]
    table = TableReader.learn(pd.DataFrame(GRID).astype({1: "category"}))[0].read(X)
    assert_array_equal(table.numbers.toarray(), GRID[:, [0, 2]])
    assert table.codes.tolist() == [[1], [0], [0]]


@pytest.mark.parametrize(
    ("X", "kind", "message"),
    [
        (MIXED[:0], ValueError, "0 sample"),
        (ARROW[:0], ValueError, "0 sample"),
        (np.ones((3, 0)), ValueError, "0 feature"),
        (np.ones(3), ValueError, "Reshape your data"),
        (MIXED["dose"], ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), ValueError, "dim 3"),
        (None, ValueError, "must be a table"),
        ([[1, 2], [3]], ValueError, "rows of equal length"),
        (GRID * 1j, ValueError, "Complex data not supported"),
        (frame([1j, 2j]), ValueError, "Complex data not supported"),
        (pl.LazyFrame({"x": [1]}), TypeError, "collect"),
        (np.array([[{"a": 1}], [2]]), TypeError, "argument must be .* string.* number"),
        ([[1], [10**400]], ValueError, "in row 1.*too large"),
        (sparse.csr_array([[0, 1], [0, -np.inf]]), ValueError, "-inf in row 1, column 1"),
    ],
)
def test_what_is_not_a_table(X, kind, message):
    with pytest.raises(kind, match=message):
        TableReader.learn(X)


def test_column_names():
    for name in "pandas", "Polars", "Arrow", "record batch":
        assert column_names(CONTAINERS[name]) == list(MIXED)
    for X in CONTAINERS["other names"], GRID, GRID.tolist(), sparse.csr_array(GRID):
        assert column_names(X) is None


def test_one_error_lists_every_column_by_the_rows_label():
    X = pd.DataFrame(
        {"a": ["1", "<0.01", "3"], "b": [1, 2, np.inf], "c": [1, 2, 3], "d": ["1,234"] * 3},
        index=["p", "q", "r"],
    )
    with pytest.raises(ValueError, match="3 columns") as error:
        TableReader.learn(X)
    _, a, b, d = str(error.value).splitlines()
    assert a.startswith("X has '<0.01' in row 'q', column \"a\", among numbers; correct")
    assert b.startswith("X has inf in row 'r', column \"b\"")
    assert d.startswith("X has '1,234' in row 'p', column \"d\"")


def test_rows_without_weight_have_no_effect():
    X = pd.DataFrame({"a": ["x", "y", "X"], "when": pd.to_datetime(["2020", "2020", "2024"])})
    reader, table = TableReader.learn(X, np.array([True, True, False]))
    assert reader.contents() == TableReader.learn(X[:2])[0].contents()
    assert table.codes[2, 0] < GAP
    with pytest.raises(ValueError, match="'<1' in row 0"):
        TableReader.learn([["<1"], ["2"]], np.array([False, True]))


# Numbers written as text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["20,8", "3", "-0,5"], [20.8, 3, -0.5]),
        (["1,234", "20,8"], [1.234, 20.8]),
        (["1,234", "20.8"], [1234, 20.8]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "2\u00a0000", "3\u202f000"], [1234.5, 2000, 3000]),
        (["1'234.5", "1’000"], [1234.5, 1000]),
        (["$20.80", "-$3", "$-4", "($5.50)", "$ (6)", "$1,234"], [20.8, -3, -4, -5.5, -6, 1234]),
        (["$1,234", "$5,678"], [1234, 5678]),
        (["20,80 €", "€3"], [20.8, 3]),
        (["USD 20", "30 USD"], [20, 30]),
        (["R$ 1.234,50", "R$ 2,00"], [1234.5, 2]),
        (["20.8%", "3 %", "(2%)"], [20.8, 3, -2]),
        (["20 kg", "21kg", "22 Kg", "23 kgs", "24"], [20, 21, 22, 23, 24]),
        (["1 day", "2 days"], [1, 2]),
        (["-3 °C", "4°C"], [-3, 4]),
        (["50 m²", "60 m²"], [50, 60]),
        (["3 rooms", "1 room"], [3, 1]),
        (["−1.5", "+2", "(3)", "1e−3", "1.5E3", ".5"], [-1.5, 2, -3, 1e-3, 1500, 0.5]),
        (["２０．８", "\ufeff1 "], [20.8, 1]),
        (["?", "NA", "n/a", "-", "null", "#N/A", " ", "1"], [NAN] * 7 + [1]),
        ([1, "2,5", 3.5, None, b"4"], [1, 2.5, 3.5, NAN, 4]),
    ],
)
def test_numbers_written_as_text(cells, expected):
    reader, table = learn(cells)
    assert_array_equal(table.numbers[:, 0], expected)
    for cell, value in zip(cells, expected, strict=True):
        assert_array_equal(saved(reader).read([[cell]]).numbers, [[value]])
    assert reader.read([[20.812], ["20.8"]]).numbers.tolist() == [[20.812], [20.8]]
    if not np.isnan(expected).any():
        assert_array_equal(read_target("y", cells, len(cells)), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "987"], "'1,234' in row 0.*thousands or decimals"),
        (["1.234 €", "987 €"], "thousands or decimals"),
        (["1,5", "2.5", "3.5"], "'1,5' in row 0.*one decimal mark"),
        (["20 kg", "500 g"], "'500 g' in row 1.*one unit"),
        (["20kg", "500g"], "one unit"),
        (["$20", "€20"], "one unit"),
        (["20k", "500"], "one unit"),
        (["20%", 0.25], "0.25 in row 1.*one unit"),
        ([f"{i} kg" for i in range(30)] + ["3 stone"], "'3 stone' in row 30.*one unit"),
        (["1", "2", "<0.01"], "'<0.01' in row 2.*among numbers"),
        ([f"${i}" for i in range(30)] + ["ask"], "'ask' in row 30"),
        (["1", "inf"], "infinity is not allowed"),
    ],
)
def test_numbers_that_cannot_be_trusted(cells, message):
    with pytest.raises(ValueError, match=message):
        learn(cells)


def test_the_training_format_decides_at_prediction():
    assert learn(["20,8"])[0].read([["1,234"]]).numbers == 1.234
    assert learn(["2,000.8"])[0].read([["1,234"]]).numbers == 1234
    with pytest.raises(ValueError, match="'20 lb'.*in 'kg'"):
        learn(["20 kg"])[0].read([["20 lb"]])
    plain, _ = learn([1.0])
    assert plain.read([["20,8"], ["?"], ["True"]]).numbers[[0, 2], 0].tolist() == [20.8, 1]
    for cell in "1,234", "3a", "east", dt.date(2020, 1, 1):
        with pytest.raises(ValueError, match="in row 0, column 0"):
            plain.read([[cell]])
    with pytest.warns(DataWarning, match="'%', and had no unit"):
        assert plain.read([["20%"]]).numbers == 20


# Categories


@pytest.mark.parametrize(
    "names",
    [
        ["A11", "A12"],
        ["1st", "2nd", "3rd"],
        ["4th", "5th"],
        ["3a", "3b"],
        ["1", "2", "3a", "3b", "4a"],
        ["3G", "4G", "5G"],
        [f"{i}a" for i in range(10, 40)],
        ["EU", "NA"],
        ["None", "Some"],
        ["+", "-"],
        ["0-10", "11-20"],
        ["1 year", "6 months"],
        ["1 year", "10+ years", "2 years", "< 1 year"],
        [f"{year}-{year - 1999:02}" for year in range(2000, 2020)],
        ["1.2.10", "1.3.0"],
        ["1_1", "1_2"],
        ["April", "May"],
        ["False", "True"],
    ],
)
def test_codes_stay_categories(names):
    reader, table = learn(names * 10)
    assert reader.levels == [names]
    assert table.codes[:, 0].tolist() == list(range(len(names))) * 10


def test_a_declared_category_stays_one():
    for names in ["$1", "$2"], ["2020-01-01", "2021-01-01"], ["01", "1"], [1, 2]:
        assert learn(pd.Categorical(names))[0].levels == [list(map(str, names))]
    assert learn(pd.Categorical([1, 2]))[0].read([[2.0], [NAN]]).codes.tolist() == [[1], [GAP]]


def test_spaces_and_unicode_form_make_no_difference():
    reader, table = learn(["café au", "cafe\u0301 au ", "\u200bcafé\u00a0 au", "ﬁre", "fire", " "])
    assert reader.levels == [["café au", "fire"]]
    assert table.codes[:, 0].tolist() == [0, 0, 0, 1, 1, GAP]


def test_case_is_kept_apart_with_a_warning():
    with pytest.warns(DataWarning, match="\"x\".*'AA' and 'Aa' and 'aa'"):
        assert learn(["AA", "Aa", "aa"])[0].levels == [["AA", "Aa", "aa"]]


def test_unseen_and_rare_levels_have_stable_codes():
    common = [f"shop{i}" for i in range(MAX_LEVELS)]
    reader, table = learn(common * 3 + ["rare"])
    assert reader.levels == [sorted(common)]
    assert table.codes[-1, 0] == reader.read([["rare "]]).codes == -2 - zlib.crc32(b"rare")


@pytest.mark.parametrize(
    "cells",
    [
        [f"P{i}" for i in range(40)],
        [uuid.UUID(int=i) for i in range(40)],
        [f"{i} Main St" for i in range(40)],
        [f"{i}" if i % 4 else f"A/{i}" for i in range(40)],
        [f"Name {i % 75}" for i in range(100)],
    ],
)
def test_identifiers_are_left_out(cells):
    X = pd.DataFrame({"id": cells, "a": 1.0})
    with pytest.warns(DataWarning, match='"id" of X.*left out'):
        reader, table = TableReader.learn(X)
    assert reader.number_source.tolist() == [1]
    assert table.codes.shape == (len(cells), 0)
    assert reader.read([[{}, 2]]).numbers == 2
    with pytest.raises(ValueError, match="no column to learn from"):
        learn(cells)


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (["01", "02"], [1]),
        ([1, 2], ["1.0"]),
        (["fire", "flood"], ["fire", "Flood"]),
        (["New York", "Zürich"], ["new_york"]),
        (["New York", "Zürich"], ["Zurich"]),
        (["S01", "S02"], ["S1"]),
        (["no", "yes"], [True]),
        (["east", "west"], [3, 4] * 10),
        ([1, 2], ["east"] * 20),
    ],
)
def test_respelt_levels_warn(levels, cells):
    reader, _ = learn(pd.Categorical(levels))
    with pytest.warns(DataWarning, match='column "x"'):
        assert reader.read(frame(cells)).codes[-1] < GAP
    reader.read(frame(cells), quiet=True)


@pytest.mark.parametrize(
    ("levels", "new"),
    [(["shop1", "shop10"], "shop100"), ([308, 309], 400), (["A+", "B"], "B-"), (["1-12"], "11-2")],
)
def test_new_levels_do_not_warn(levels, new):
    assert (learn(pd.Categorical(levels))[0].read(frame([new] * 50)).codes < GAP).all()


# Dates

DAYS = pd.date_range("2019-12-25", periods=400)
SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d.%m.%y"]
SPELLINGS += ["%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y", "%Y-%m-%dT%H:%M:%SZ"]
SPELLINGS += ["%m/%d/%Y %I:%M %p"]
DATE_FORMS = {
    "seconds": DAYS.as_unit("s"),
    "UTC": DAYS.tz_localize("UTC"),
    "zone": DAYS.tz_localize("America/New_York"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=5.5))),
    "offsets as text": DAYS.tz_localize("America/New_York").astype(str),
    "periods": DAYS.to_period("D"),
    "date objects": DAYS.date,
    "NumPy scalars": pd.Series(list(DAYS.to_numpy()), dtype=object),
} | {spelling: DAYS.strftime(spelling) for spelling in SPELLINGS}


@pytest.mark.parametrize("cells", DATE_FORMS.values(), ids=DATE_FORMS)
def test_dates_in_any_form(cells):
    days = 18255 + np.arange(400)
    angles = [2 * np.pi * days / period for period in (7, 365.2425)]
    expected = np.column_stack([days, *(wave(a) for a in angles for wave in (np.sin, np.cos))])
    reader, table = learn(cells)
    assert_allclose(table.numbers, expected, atol=1e-10)
    assert_same(table, learn(DAYS)[1])
    assert_same(learn(DAYS)[0].read(frame(cells)), table)
    assert_same(reader.read(frame(DAYS)), table)
    assert_array_equal(saved(reader).read(frame(cells)[8:9]).numbers, table.numbers[8:9])


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [
        ("min", 100, []),
        ("h", 72, ["day"]),
        ("5h", 2000, ["day", "week", "year"]),
        ("B", 100, ["week"]),
        ("W", 110, ["year"]),
        ("MS", 12, ["year"]),
        ("QE", 20, ["year"]),
        ("YS", 30, []),
        ("D", 1, []),
    ],
)
def test_only_cycles_that_the_rows_resolve_and_span(step, count, cycles):
    reader, _ = learn(pd.date_range("2001-01-01", periods=count, freq=step))
    assert reader.contents()["formats"][0]["cycles"] == cycles


def test_two_digit_years_stay_together():
    births = pd.date_range("1940-01-20", "2005", freq="200D")
    reader, table = learn(births.strftime("%d/%m/%y"))
    assert_same(table, learn(births)[1])
    assert_array_equal(saved(reader).read([["20/01/40"]]).numbers, table.numbers[:1])


def test_months_and_quarters():
    for step, spellings in ("M", ["%Y-%m", "%b %Y", "%m/%Y"]), ("Q", ["%YQ%q", "Q%q %Y"]):
        periods = pd.period_range("2001-01", periods=30, freq=step)
        for cells in periods, *map(periods.strftime, spellings):
            assert_same(learn(cells)[1], learn(periods.start_time)[1])


@pytest.mark.parametrize("zone", ["Europe/Paris", dt.timezone(dt.timedelta(hours=2))])
def test_an_instant_is_read_by_the_training_clock(zone):
    hours = pd.date_range("2021-03-27", periods=72, freq="h", tz=zone)
    reader, table = learn(hours)
    for cells in hours.tz_convert("Asia/Tokyo"), hours.tz_convert("UTC").astype(str):
        assert_same(saved(reader).read(frame(cells)), table)


def test_dates_that_cannot_be_trusted():
    with pytest.raises(ValueError, match="'01/02/2020' in row 1.*2020-01-02 or 2020-02-01"):
        learn(["01/01/2020", "01/02/2020"])
    with pytest.raises(ValueError, match="order of day and month"):
        learn(DAYS)[0].read([["01/02/2020"]])
    with pytest.raises(ValueError, match="2019-12-25 or 2025-12-19"):
        learn(DAYS.strftime("%y/%m/%d"))
    for stray in "soon", "2020-02-30":
        with pytest.raises(ValueError, match=f"'{stray}' in row 400.*among dates"):
            learn([*DAYS.astype(str), stray])
    with pytest.raises(ValueError, match="among dates"):
        learn(DAYS)[0].read([[18255.0]])
    assert np.isnan(learn(DAYS)[0].read([[NAN], ["?"], [pd.NaT]]).numbers).all()


def test_durations_and_times_of_day():
    waits = pd.to_timedelta([36, -6, 12], unit="h")
    for cells in waits, waits.astype(str), list(map(str, waits.to_pytimedelta())):
        assert learn(cells)[1].numbers[:, 0].tolist() == [1.5, -0.25, 0.5]
    assert_allclose(learn(["45:30", "1:02:10"])[1].numbers[:, 0] * 86400, [2730, 3730])
    for cells in ["06:00", "12:00:00", "0:00"], ["6:00 AM", "12:00 pm", "12:00 AM"]:
        assert_allclose(learn(cells)[1].numbers, [[1, 0], [0, -1], [0, 1]], atol=1e-12)


# Saving


def test_a_reader_is_saved_and_pickled():
    reader, table = TableReader.learn(MIXED)
    for copy in saved(reader), pickle.loads(pickle.dumps(reader)):
        assert_same(copy.read(MIXED), table)
    assert len(json.dumps(TableReader.learn(np.ones((2, 100_000)))[0].contents())) < 100


@pytest.mark.parametrize(
    "damage",
    [
        {"column": 2, "kind": "durations"},
        {"column": 0, "kind": "colours"},
        {"column": 0, "kind": "categories", "levels": [1]},
        {"column": 0, "kind": "categories", "levels": "ab"},
        {"column": 0, "kind": "categories", "levels": ["a", "a"]},
        {"column": 0, "kind": "numbers", "decimal_mark": ";"},
        {"column": 0, "kind": "dates", "cycles": ["moon"]},
        {"column": 0, "kind": "dates", "zone": "Nowhere/Land"},
        {"kind": "numbers"},
        None,
    ],
)
def test_damage_is_refused(damage):
    with pytest.raises((ValueError, TypeError, KeyError)):
        TableReader.restore({"n_columns": 2, "formats": [damage], "is_version1": False})


def test_format_1_reads_as_it_did():
    reader = saved(TableReader.of_version1([None, ["", "a  b", "a b", "e\u0301"], ["1", "True"]]))
    X = [["1.234", None, 1.0], ["1_0", " a  b", True], [True, "e\u0301", None], [None, "é", "1"]]
    table = reader.read(X, quiet=True)
    assert_array_equal(table.numbers[:, 0], [1.234, 10, 1, NAN])
    assert table.codes.clip(-2).tolist() == [[0, 0], [1, 1], [3, GAP], [-2, 0]]
    X = pl.DataFrame({"day": [dt.date(1970, 1, 11)], "dose": [7.0]})
    assert TableReader.of_version1([None, None]).read(X).numbers.tolist() == [[10, 7]]


# Labels, targets and weights


def as_strings(cells):
    return np.array(cells, dtype="T")


@pytest.mark.parametrize("kind", [list, np.array, as_strings, pd.Series, pl.Series, pa.array])
def test_labels_are_cleaned(kind):
    classes, numbers = read_labels(kind(["fire ", "fire ", "fire", "e\u0301", "é", " x"]), 6)
    assert classes.tolist() == [" x", "fire", "é"]
    assert numbers.tolist() == [1, 1, 1, 2, 2, 0]
    assert label_numbers(classes, kind(["x", "e\u0301 ", "Fire"])).tolist() == [0, 2, -1]
    with pytest.warns(DataWarning, match="'Fire' and 'fire'"):
        assert read_labels(kind(["fire", "Fire"]), 2)[1].tolist() == [1, 0]


@pytest.mark.parametrize(
    "y",
    [
        as_strings(["a", "é"]),
        np.array([b"a", b"\xff"]),
        np.array(["a", "b"], dtype=object),
        np.array([False, True]),
        np.array([-1.0, 1.0]),
        DAYS.to_numpy()[:2],
        np.array([1, 2], dtype="m8[D]"),
    ],
)
def test_labels_are_saved(y):
    classes, _ = read_labels(y, 2)
    assert_array_equal(
        restore_labels(json.loads(json.dumps(labels_entry(classes)))), y, strict=True
    )
    assert label_numbers(classes, y[::-1]).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["StringDType()", "StringDType(na_object=None)"])
def test_format_1_labels_of_variable_length(name):
    labels = restore_labels({"classes": ["a", "b"], "class_dtype": name})
    assert_array_equal(labels, as_strings(["a", "b"]), strict=True)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", NAN], "nan in row 1, not a label"),
        (pd.Series(["a", " "], index=[7, 8]), "in row 8, not a label"),
        (pl.Series(["a", None], dtype=pl.Categorical), "in row 1, not a label"),
        (pa.array(["a", None]).dictionary_encode(), "in row 1, not a label"),
        (np.ma.masked_equal([1, 2], 2), "in row 1, not a label"),
        (["1", 1], "mixes text"),
        ([0.5, 1.5], "Unknown label type"),
        (np.eye(2), "MultiOutputClassifier"),
        ([1, 2, 3], "y has 3 values; it needs 2"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, 2)


@pytest.mark.parametrize("kind", [list, np.ma.array, pd.Series, pl.Series, pa.array])
def test_targets(kind):
    for cells in [1.5, 2.0], ["$1.50", "$2"], ["1,5", "2"]:
        assert_array_equal(read_target("y", kind(cells), 2), [1.5, 2], strict=True)
    with pytest.raises(ValueError, match="y has NaN in row 1"):
        read_target("y", kind([1.0, None]), 2)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_targets_of_several_columns(kind):
    assert read_target("y", kind({"a": [1, 2], "b": ["3%", "4%"]}), 2).tolist() == [[1, 3], [2, 4]]
    with pytest.raises(ValueError, match='y has infinity in row 1, column "b"'):
        read_target("y", kind({"a": [1, 2], "b": [3.0, np.inf]}), 2)


def test_bad_targets():
    for y, message in [
        ([1, 2, 3], "y has 3 values; it needs 2, one for each row of X"),
        (["1", "?"], r"'\?' in row 1"),
        (["1", "cat"], "'cat' in row 1, which is not a real number"),
        (["1 kg", "2 g"], "one unit"),
        (3.0, "must have shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_target("y", y, 2)
    assert read_target("y_std", 3, 2, allow_scalar=True).tolist() == [3, 3]


def test_weights():
    assert read_weights(2, 3).tolist() == [2, 2, 2]
    ordinary = np.random.default_rng(0).uniform(0, 2, 200)
    for weights in ordinary, ordinary / 2, ordinary > 1.9, np.eye(200)[0]:
        assert_array_equal(read_weights(weights, 200), weights)
    for total in 1, 10, 100:
        with pytest.warns(DataWarning, match=f"sums to {total},.*rescale"):
            read_weights(total * ordinary / ordinary.sum(), 200)
    with pytest.raises(ValueError, match="must be 0 or more"):
        read_weights(-1, 3)
