"""Logistic regression for tabular data. docs/python.md documents the API."""

import sys
from typing import TYPE_CHECKING

from .utils.errors import DslrError, DslrWarning

if TYPE_CHECKING:
    from .api import Classifier, Model, describe, fit, load

__all__ = ["Classifier", "DslrError", "DslrWarning", "Model", "describe", "fit", "load"]

# This file uses no recent syntax, so that an older Python prints this message, not a traceback.
if sys.version_info < (3, 15):  # noqa: UP036
    sys.exit("DSLR needs Python 3.15 or newer; run make, then activate .venv: . .venv/bin/activate")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the API on first access, so that the commands do not pay for importing pandas."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import api

        return getattr(api, name)

    def __dir__() -> object:
        return __all__
