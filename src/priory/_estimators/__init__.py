"""The scikit-learn estimators, and the recipes behind them."""
