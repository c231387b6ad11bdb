"""The estimators' peers, each on one thread, at its defaults but for what is said here.

CatBoost takes categories and gaps as they are. The others get one-hot categories, and standardised
numbers with the mean and a flag for a gap. Those that predict a normal get a standardised y.

- CatBoost: `RMSEWithUncertainty`, or log-loss for classes. Up to 1,000 trees: their number is
  chosen on a fifth of the training rows, and the model is then refitted to them all.
- NGBoost: a normal, and up to 500 stages, chosen and refitted likewise.
- GP: an ARD Matérn 5/2 kernel plus noise, on all rows, by 50 iterations of L-BFGS on the evidence.
- Ridge: scikit-learn's `BayesianRidge`.
- Forest: quantile-forest, with 200 trees and whole leaves of at least 5 rows. It has no density.
- GLM: statsmodels' negative binomial (NB2), with the dispersion by maximum likelihood.
- Logistic: C from 0.001 to 1,000, by log-loss in 5-fold cross-validation.

A regression peer maps (fold, levels) to quantiles of shape (test rows, levels) and the log score of
each test row. A classification peer maps a fold to probabilities, with the classes sorted.
"""

import numpy as np
from peer_gaussian_process import GaussianProcess
from scipy import linalg, stats
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PATIENCE = 50  # rounds of boosting without a gain on the held-out fifth


def encoded(fold):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit_transform(fold.X), encoder.transform(fold.X_test)


def catboost_predictions(fold, loss, prediction_type):
    from catboost import CatBoost

    text = list(fold.X.select_dtypes(exclude="number"))
    X, X_test = (table.astype(dict.fromkeys(text, str)) for table in (fold.X, fold.X_test))
    settings = {
        "loss_function": loss,
        "cat_features": text,
        "thread_count": 1,
        "verbose": False,
        "allow_writing_files": False,
    }
    strata = fold.y if prediction_type == "Probability" else None
    X_fit, X_held, y_fit, y_held = train_test_split(
        X, fold.y, test_size=0.2, random_state=0, stratify=strata
    )
    trial = CatBoost(settings)
    trial.fit(X_fit, y_fit, eval_set=(X_held, y_held), early_stopping_rounds=PATIENCE)
    chosen = {"iterations": trial.tree_count_, "learning_rate": trial.learning_rate_}
    return CatBoost(settings | chosen).fit(X, fold.y).predict(X_test, prediction_type)


def normal_peer(moments):
    """Make a peer of a function that returns means and standard deviations."""

    def peer(fold, levels):
        centre, scale = fold.y.mean(), fold.y.std()
        mean, std = moments(fold._replace(y=(fold.y - centre) / scale))
        predictive = stats.norm(centre + scale * mean, scale * std)
        return predictive.ppf(levels[:, None]).T, predictive.logpdf(fold.y_test)

    return peer


@normal_peer
def catboost(fold):
    mean, variance = catboost_predictions(fold, "RMSEWithUncertainty", "RMSEWithUncertainty").T
    return mean, np.sqrt(variance)


@normal_peer
def ngboost(fold):
    from ngboost import NGBRegressor
    from ngboost.learners import default_tree_learner
    from sklearn.base import clone

    X, X_test = encoded(fold)
    X_fit, X_held, y_fit, y_held = train_test_split(X, fold.y, test_size=0.2, random_state=0)
    tree = clone(default_tree_learner).set_params(random_state=0)
    settings = {"Base": tree, "verbose": False, "random_state": 0}
    trial = NGBRegressor(**settings)
    trial.fit(X_fit, y_fit, X_held, y_held, early_stopping_rounds=PATIENCE)
    model = NGBRegressor(n_estimators=trial.best_val_loss_itr + 1, **settings).fit(X, fold.y)
    predictive = model.pred_dist(X_test)
    return predictive.loc, predictive.scale


@normal_peer
def gaussian_process(fold):
    X, X_test = encoded(fold)
    return GaussianProcess().fit(X, fold.y).predict(X_test)


@normal_peer
def ridge(fold):
    X, X_test = encoded(fold)
    return BayesianRidge().fit(X, fold.y).predict(X_test, return_std=True)


def forest(fold, levels):
    from quantile_forest import RandomForestQuantileRegressor

    X, X_test = encoded(fold)
    model = RandomForestQuantileRegressor(
        200, min_samples_leaf=5, max_samples_leaf=None, random_state=0
    )
    quantiles = model.fit(X, fold.y).predict(X_test, list(levels), weighted_leaves=True)
    return quantiles, np.full(len(X_test), np.nan)


def negative_binomial(fold, levels):
    from statsmodels.api import GLM, NegativeBinomial, families

    X, X_test = (np.column_stack([np.ones(len(table)), table]) for table in encoded(fold))
    basis = linalg.orth(X.T, rcond=1e-8)  # one-hot columns are collinear with the intercept
    poisson = GLM(fold.y, X @ basis, families.Poisson()).fit()  # the default start can overflow
    fit = NegativeBinomial(fold.y, X @ basis).fit(np.r_[poisson.params, 1], maxiter=500, disp=False)
    mean, size = fit.predict(X_test @ basis), 1 / fit.params[-1]
    predictive = stats.nbinom(size, size / (size + mean))
    return predictive.ppf(levels[:, None]).T, predictive.logpmf(fold.y_test)


def tuned_logistic():
    grid = {"C": np.logspace(-3, 3, 7)}
    return GridSearchCV(LogisticRegression(max_iter=2000), grid, scoring="neg_log_loss")


def logistic(fold):
    X, X_test = encoded(fold)
    return tuned_logistic().fit(X, fold.y).predict_proba(X_test)


def catboost_classifier(fold):
    classes, codes = np.unique(fold.y, return_inverse=True)
    loss = "Logloss" if len(classes) == 2 else "MultiClass"
    return catboost_predictions(fold._replace(y=codes), loss, "Probability")


REGRESSORS = {
    "CatBoost": catboost,
    "NGBoost": ngboost,
    "GP": gaussian_process,
    "Ridge": ridge,
    "Forest": forest,
}
COUNT_REGRESSORS = REGRESSORS | {"GLM": negative_binomial}
CLASSIFIERS = {"Logistic": logistic, "CatBoost": catboost_classifier}
