#!/usr/bin/env python3
"""Which features should the model use?

Its steps are in `run_pair_plot`, in lib/cli/pair_plot.py.
The selection rule is the function `find_courses_to_drop` in lib/courses.py.
"""

from lib.cli.pair_plot import main

if __name__ == "__main__":
    raise SystemExit(main())
