"""Figures of computed results. This is the only package that imports matplotlib or seaborn."""

import os
import sys
from contextlib import suppress

# Importing matplotlib fails if MPLBACKEND names an unavailable backend, such as a notebook's.
REQUESTED_BACKEND = os.environ.pop("MPLBACKEND", "")
_IS_FIRST_IMPORT = "matplotlib" not in sys.modules
try:
    import matplotlib
finally:
    if REQUESTED_BACKEND:
        os.environ["MPLBACKEND"] = REQUESTED_BACKEND

# Apply MPLBACKEND as the import would have, so that the host application's plots still display.
if REQUESTED_BACKEND and _IS_FIRST_IMPORT:
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = REQUESTED_BACKEND
