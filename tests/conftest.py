import importlib
import io
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from datasets.generate import generate_files
from lib.options.dialect import Dialect
from lib.options.training import Options
from lib.table.csv.reader import CsvFile
from lib.table.table import ColumnSelection
from lib.training.loading import read_labeled_table
from lib.utils.diagnostics import Diagnostics

ROOT = Path(__file__).parent.parent
# Regenerated: the README invites students to copy 42's files over those in datasets/.
_DATASET_DIRECTORY = tempfile.TemporaryDirectory()
DATASETS = Path(_DATASET_DIRECTORY.name)
for _name, _content in generate_files().items():
    (DATASETS / _name).write_bytes(_content.encode())
TRAIN, TEST, TRUTH = (DATASETS / f"dataset_{name}.csv" for name in ("train", "test", "truth"))
MATCHES = DATASETS / "matches.csv"
FIXTURES = ROOT / "tests" / "fixtures"
WEIGHTS = FIXTURES / "v1_hogwarts.json"
HOUSE = "Hogwarts House"
TWO_BY_TWO_CSV = "x,y / 0,0 / 0,0 / 0,0 / 0,1 / 1,0 / 1,1 / 1,1 / 1,1"

os.environ["MPLBACKEND"] = "agg"  # Never open a window.


@dataclass
class CommandResult:
    code: int
    out: str
    err: str


class CommandRunner:
    """Runs the commands in this process, in an empty directory."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, command, *args):
        code = importlib.import_module(f"lib.cli.{command}").main([str(arg) for arg in args])
        return CommandResult(code, *self.capsys.readouterr())

    def __call__(self, command, *args):
        result = self.run(command, *args)
        assert result.code == 0, result.err
        return result

    def run_json(self, command, *args):
        return json.loads(self(command, *args, "--format", "json").out)

    def run_failing(self, command, *args):
        result = self.run(command, *args)
        assert (result.code, result.out) == (2, "")
        assert result.err.count("\n") == 1
        return result.err

    def train(self, content, *options):
        """Train on `content` with the target y, and return the JSON report."""
        return self.run_json("train", write_csv(content), "--target", "y", *options)

    def predict_table(self, *args):
        out = self("predict", *args, "-o", "-").out
        return pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False)

    def predict_probabilities(self, *args):
        return self.predict_table(*args, "--proba").filter(like="P(").to_numpy(float)


@pytest.fixture
def dslr(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CommandRunner(capsys)


@pytest.fixture(scope="session")
def reference():
    if not os.environ.get("DSLR_REFERENCE_DATA"):
        pytest.skip("DSLR_REFERENCE_DATA does not name a directory of reference data")
    return ROOT / os.environ["DSLR_REFERENCE_DATA"]


@pytest.fixture
def figures(monkeypatch):
    """The list of the matplotlib figures that have been saved."""
    from matplotlib.figure import Figure

    saved_figures, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda self, *a, **k: (saved_figures.append(self), save(self, *a, **k))
    )
    return saved_figures


@pytest.fixture
def get_drawn_texts(figures, monkeypatch):
    """A function that returns the last saved figure's (text, bbox) pairs, and the figure's bbox."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.text import Text

    draw = Text.draw

    def get_texts():
        text_boxes = []

        def record_text(self, renderer):
            if self.get_visible() and self.get_text():
                text_boxes.append((self.get_text(), self.get_window_extent(renderer)))
            draw(self, renderer)

        figures[-1].set_layout_engine("none")
        with monkeypatch.context() as patch:
            patch.setattr(Text, "draw", record_text)
            FigureCanvasAgg(figures[-1]).draw()
        return text_boxes, figures[-1].bbox

    return get_texts


def write_csv(content, name="data.csv"):
    """Write `content` (a DataFrame, bytes, or lines separated by ' / '), and return `name`."""
    if isinstance(content, pd.DataFrame):
        content.to_csv(name, index=False)
    elif isinstance(content, bytes):
        Path(name).write_bytes(content)
    else:
        Path(name).write_bytes((content.replace(" / ", "\n") + "\n").encode())
    return name


def read_weights_document(name="weights.json"):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def read_weight_matrix(name="weights.json"):
    return np.array(
        [[m["intercept"], *m["weights"].values()] for m in read_weights_document(name)["models"]]
    )


def generate_table(rows=300, classes=2, seed=0):
    """Return 3 numeric features with missing values, a categorical one, and the target y."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    kind = rng.choice(["blue", "green", "red"], rows)
    z = np.column_stack([x, kind == "red"]) @ rng.normal(size=(4, classes))
    table = pd.DataFrame(x * [1, 100, 0.01] + [0, 500, -3], columns=["a", "b", "c"]).round(6)
    table = table.mask(rng.random((rows, 3)) < 0.03)
    labels = (z + rng.gumbel(size=z.shape)).argmax(axis=1)
    return table.assign(kind=kind, y=[f"k{label}" for label in labels])


def standardize_with_sklearn(features):
    """Return `features` mean-imputed, standardized and one-hot encoded."""
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import StandardScaler

    x = pd.get_dummies(features, dtype=float)
    numeric_names = list(features.select_dtypes("number"))
    if numeric_names:
        x[numeric_names] = StandardScaler().fit_transform(
            SimpleImputer().fit_transform(x[numeric_names])
        )
    return x.to_numpy()


def compute_sklearn_probabilities(x, y, c=1.0, multiclass="softmax", **fit_options):
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    estimator = LogisticRegression(alpha=1 / c, solver="newton-cg", tol=1e-12, max_iter=500)
    model = estimator if multiclass == "softmax" else OneVsRestClassifier(estimator)
    return model.fit(x, y, **fit_options).predict_proba(x)


def read_csv_table(path, **dialect):
    """Return all rows and columns of the CSV file at `path` as a Table."""
    file = CsvFile(str(path), Dialect(**dialect))
    return file.read_table(ColumnSelection(file.head.names))


def read_metadata(content, **options):
    file = CsvFile(write_csv(content), Dialect())
    return read_labeled_table(file, Options(target="y", **options), Diagnostics()).metadata
