"""Static checks of the restrictions on library functions and imports."""

import ast
import re
import subprocess
import sys

import pytest
from conftest import ROOT

STATISTIC_FUNCTIONS = {
    "mean", "average", "fmean", "std", "stdev", "var", "variance", "median", "percentile",
    "quantile", "describe", "corr", "corrcoef", "corrwith", "cov", "skew", "kurt", "kurtosis",
    "agg", "aggregate",
}  # fmt: skip
COUNT_AND_EXTREMUM_FUNCTIONS = {
    "count", "count_nonzero", "min", "max", "amin", "amax", "argmin", "argmax", "minimum",
    "maximum", "fmin", "fmax", "ptp",
}  # fmt: skip
SOURCE_PATHS = sorted([*ROOT.glob("lib/**/*.py"), *ROOT.glob("*.py")])
SCRIPTS = sorted(path.name for path in ROOT.glob("*.py"))


def find_banned_names(source, banned_names):
    """Return the `banned_names` that `source` uses as attributes, absolute imports or builtins."""
    used_names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            used_names.add(node.attr.removeprefix("nan"))
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            used_names.update(alias.name.removeprefix("nan") for alias in node.names)
        elif isinstance(node, ast.Name) and node.id in ("min", "max"):
            used_names.add(node.id)
    return used_names & banned_names


@pytest.mark.parametrize(
    "source", ["x.mean()", "f = np.nanstd", "from numpy import median as m", "max(x)"]
)
def test_banned_name_check_detects_violations(source):
    assert find_banned_names(source, STATISTIC_FUNCTIONS | COUNT_AND_EXTREMUM_FUNCTIONS)


def test_source_uses_no_library_statistics_function():
    violations = {
        path.name: find_banned_names(path.read_text("utf-8"), STATISTIC_FUNCTIONS)
        for path in SOURCE_PATHS
    }
    assert {name: names for name, names in violations.items() if names} == {}


@pytest.mark.parametrize(
    "name", ["stats.py", "analysis/description.py", "reports/description_report.py"]
)
def test_describe_uses_no_library_count_min_or_max(name):
    assert (
        find_banned_names((ROOT / "lib" / name).read_text("utf-8"), COUNT_AND_EXTREMUM_FUNCTIONS)
        == set()
    )


def test_lib_requires_only_four_dependencies_and_evaluates_no_dynamic_code():
    imported, names = set(), set()
    for path in ROOT.glob("lib/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Name):
                names.add(node.id)
    optional = {"python_calamine", "xlsxwriter", "pyarrow", "sklearn", "sqlglot"}
    required = imported - sys.stdlib_module_names - optional
    assert required == {"numpy", "pandas", "matplotlib", "seaborn"}
    assert not imported & {"statistics", "pickle"}
    assert not names & {"eval", "exec", "compile"}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize(("option", "code"), [("--help", 0), ("--nonsense", 2)])
def test_help_and_usage_errors_import_no_numeric_or_plotting_library(
    script, option, code, tmp_path
):
    command = [sys.executable, "-X", "importtime", ROOT / script, option]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == code
    assert "lib.cli.console" in result.stderr
    assert not re.search("pandas|numpy|matplotlib", result.stderr)


def test_source_imports_only_the_estimator_protocol_from_sklearn():
    lines = [line.strip() for path in SOURCE_PATHS for line in path.read_text("utf-8").splitlines()]
    assert sorted(line for line in lines if re.match("(from|import) sklearn", line)) == [
        "from sklearn import exceptions",
        "from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags",
        "from sklearn.utils import metadata_routing",
    ]
