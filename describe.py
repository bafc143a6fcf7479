#!/usr/bin/env python3
"""Print the count, mean, standard deviation and quartiles of each numeric feature.

Its steps are in `run_describe`, in lib/cli/describe.py.
The statistics come from the function `summarize_column` in lib/stats.py.
"""

from lib.cli.describe import main

if __name__ == "__main__":
    raise SystemExit(main())
