"""The Python API, documented in docs/python.md."""

from .classifier import Classifier
from .functions import describe, fit, load
from .model import Model

__all__ = ["Classifier", "Model", "describe", "fit", "load"]
