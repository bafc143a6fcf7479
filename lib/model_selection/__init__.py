"""Data splits, cross-validation, hyperparameter search and leakage detection."""
