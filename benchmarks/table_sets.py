"""The tables in DATA/tables, whose target is the column `y`, and their splits.

With over 1,000 rows, 800 train and the rest test. A smaller table is cross-validated in 3 folds.
"""

import pandas as pd
from cases import Case, cross_folds, one_fold

REGRESSION = (
    *("hotel", "insurance", "visits", "medexp", "meats"),
    *("chemyield", "permeability", "diamonds", "barrel"),
)
CLASSIFICATION = ("email", "churn")
ALL = (*REGRESSION, "sleepstudy", "gbsg", *CLASSIFICATION)
KINDS = {"visits": "counts"} | dict.fromkeys(CLASSIFICATION, "classes")
NOT_INPUTS = {"meats": ["water", "protein"], "gbsg": ["status"]}


def read_table(data, name):
    return pd.read_csv(data / "tables" / f"{name}.csv", dtype={"Subject": "category"})


def read_inputs_and_target(data, name):
    X = read_table(data, name).drop(columns=NOT_INPUTS.get(name, []))
    return X, X.pop("y").to_numpy()


def load(data, name):
    X, y = read_inputs_and_target(data, name)
    kind = KINDS.get(name, "regression")
    if len(y) > 1000:
        return Case(f"tables/{name}", kind, one_fold(X, y, 800))
    return Case(f"tables/{name}", kind, cross_folds(X, y, stratified=kind == "classes"))
