#!/usr/bin/env python3
"""Which two features are similar?

Its steps are in `run_scatter_plot`, in lib/cli/scatter_plot.py.
The similarity measure is the function `correlation` in lib/stats.py.
"""

from lib.cli.scatter_plot import main

if __name__ == "__main__":
    raise SystemExit(main())
