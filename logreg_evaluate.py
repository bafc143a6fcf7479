#!/usr/bin/env python3
"""Score predictions against the true labels.

Its steps are in `run_evaluate`, in lib/cli/evaluate.py.
The metrics are in lib/metrics/classification.py.
"""

from lib.cli.evaluate import main

if __name__ == "__main__":
    raise SystemExit(main())
