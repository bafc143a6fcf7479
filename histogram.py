#!/usr/bin/env python3
"""Which course has a homogeneous distribution across the houses?

Its steps are in `run_histogram`, in lib/cli/histogram.py.
The test is the function `is_homogeneous` in lib/courses.py.
"""

from lib.cli.histogram import main

if __name__ == "__main__":
    raise SystemExit(main())
