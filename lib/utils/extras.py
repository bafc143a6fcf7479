"""Checks for the optional dependencies that serve SQL dialects and formats other than CSV."""

from importlib.util import find_spec

from .errors import DslrError

_EXTRA_BY_PACKAGE = {
    "python-calamine": "excel",
    "XlsxWriter": "excel",
    "pyarrow": "parquet",
    "sqlglot": "sql",
}


def require_package(package: str, path: str) -> None:
    """Raise DslrError if `package`, which the file `path` needs, is not installed."""
    if find_spec(package.lower().replace("-", "_")) is None:
        raise DslrError(
            f"{path} needs {package}; run: pip install {package} "
            f"(it is in the extra '{_EXTRA_BY_PACKAGE[package]}')"
        )
