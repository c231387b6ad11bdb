"""A classifier on real data, beside logistic regression, with the cases it knows least about."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import priory

X, y = load_breast_cancer(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)

model = priory.BayesianMLPClassifier(random_state=0).fit(X, y)
linear = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
for name, fitted in {"priory": model, "logistic regression": linear}.items():
    print(f"{name}: test log-loss {log_loss(y_test, fitted.predict_proba(X_test)):.3f}")

unknown = X_test[model.uncertainty(X_test).epistemic.argsort()[-3:]]
print("90% intervals for the chance of a benign tumour:")
print(model.predict_interval(unknown)[:, 1].round(2))
