"""The computations behind describe.py, the plots, evaluation and --explain."""
