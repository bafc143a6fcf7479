"""Inference for linear models (--summary): coefficients, standard errors, intervals and tests."""
