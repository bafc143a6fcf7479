#!/usr/bin/env python3
"""Predict each student's house with weights.json, and write houses.csv.

Its steps are in `run_predict`, in lib/cli/predict.py.
The algorithm is the function `predict` in lib/sorting_hat.py.
"""

from lib.cli.predict import main

if __name__ == "__main__":
    raise SystemExit(main())
