"""Training: from options and labeled rows to a fitted model."""
