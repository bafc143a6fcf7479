"""The exception and warning classes that are reported to the user."""


class DslrError(Exception):
    """Invalid input. The message is one line: what is wrong, where, and what to do."""


class SeparationError(DslrError):
    """An unpenalized fit has no finite optimum, because the features separate the classes."""


class DslrWarning(UserWarning):
    """A diagnostic of the Python API, which a command would print as a note."""
