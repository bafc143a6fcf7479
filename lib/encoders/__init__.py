"""Feature encoders, and the design matrix that they produce."""
