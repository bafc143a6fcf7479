#!/usr/bin/env python3
"""Fit one-vs-all logistic regression by gradient descent, and write weights.json.

Its steps are in `run_train`, in lib/cli/train.py.
The algorithm is the function `train` in lib/sorting_hat.py.
"""

from lib.cli.train import main

if __name__ == "__main__":
    raise SystemExit(main())
