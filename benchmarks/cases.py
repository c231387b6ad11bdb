"""A case: one table, cut into training and test rows once or several times."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold


class Fold(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray


class Case(NamedTuple):
    name: str  # also its key in the cache
    kind: str  # "classes" for classification
    folds: list[Fold]


def cut(X, y, train, test):
    return Fold(X.iloc[train], y[train], X.iloc[test], y[test])


def one_fold(X, y, n_train, most_test=None):
    order = np.random.default_rng(0).permutation(len(y))
    return [cut(X, y, order[:n_train], order[n_train:][:most_test])]


def cross_folds(X, y, count=3, stratified=False):
    splitter = (StratifiedKFold if stratified else KFold)(count, shuffle=True, random_state=0)
    return [cut(X, y, *rows) for rows in splitter.split(X, y)]
