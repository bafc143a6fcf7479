"""Tests of the bundled datasets, the Makefile and the documentation."""

import importlib
import os
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pandas as pd
import pytest
from conftest import DATASETS, ROOT, WEIGHTS

from datasets.generate import generate_files
from lib.hogwarts import GENERATED_CHECKSUMS

DOC_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, with this interpreter as its .venv."""
    for directory in ("lib", "datasets"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    shutil.copytree(DATASETS, tmp_path / "datasets", dirs_exist_ok=True)
    shutil.copy(WEIGHTS, tmp_path / "weights.json")
    for path in (
        *ROOT.glob("*.py"),
        *(ROOT / name for name in ("Makefile", "pyproject.toml")),
    ):
        shutil.copy(path, tmp_path)
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (tmp_path / ".venv/run.done").touch()
    return tmp_path


def run_shell(command, directory):
    path = f"{directory / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("MAKE") and name not in ("DATA", "OPTIONS", "VENV")
    }
    result = subprocess.run(
        command,
        shell=True,
        cwd=directory,
        env=environment | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def test_bundled_datasets_match_the_generator_output():
    """Skip the Hogwarts files if 42's, whose values have more digits, have replaced them."""
    assert {zlib.crc32(content.encode()) for content in generate_files().values()} == set(
        GENERATED_CHECKSUMS
    )
    is_official = re.search(r"\.\d{12}", (ROOT / "datasets/dataset_train.csv").read_text())
    for name, content in generate_files().items():
        if not (is_official and name.startswith("dataset_")):
            assert (ROOT / "datasets" / name).read_text() == content


def test_generated_data_generalizes_to_official_data_and_shares_no_names(dslr, reference):
    dslr("predict", reference / "hogwarts/dataset_test.csv", WEIGHTS)
    assert (
        dslr.run_json("evaluate", "houses.csv", reference / "hogwarts/dataset_truth.csv")[
            "accuracy"
        ]
        >= 0.98
    )
    generated_data, official_data = (
        pd.concat(pd.read_csv(directory / f"dataset_{name}.csv") for name in ("train", "test"))
        for directory in (DATASETS, reference / "hogwarts")
    )
    assert list(generated_data) == list(official_data)
    names = ["First Name", "Last Name"]
    assert not set(generated_data[names].to_numpy().flat) & set(
        official_data[names].to_numpy().flat
    )


def test_make_uses_cross_validation_without_a_matching_truth_file(checkout):
    assert "PASS: accuracy 99.00%" in run_shell("make", checkout)
    data_directory = checkout / "other data"
    data_directory.mkdir()
    shutil.copy(checkout / "datasets/dataset_train.csv", data_directory)
    rows = pd.read_csv(checkout / "datasets/dataset_test.csv")[:100]
    rows.to_csv(data_directory / "dataset_test.csv", index=False)
    rows.to_csv(checkout / "datasets/dataset_test.csv", index=False)
    for command in ("make DATA='other data'", "make"):
        output = run_shell(command, checkout)
        assert "no truth file" in output
        assert output.partition("Wrote")[2].count("\n") <= 5
        assert "PASS: estimated accuracy" in output
        assert len(pd.read_csv(checkout / "houses.csv")) == 100


@pytest.mark.parametrize(
    "page",
    [page for page in DOC_PAGES if "```console" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_console_blocks_in_docs_match_the_command_output(page, checkout):
    blocks = re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for step in re.split(r"^\$ ", "".join(blocks).replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected_lines = step.splitlines()
        actual = " ".join(run_shell(command, checkout).split())
        for line in expected_lines:
            # The iteration count at convergence may differ by one between processors.
            for fragment in re.split(r"\.\.\.|(?<=converged after )\d+", line):
                assert " ".join(fragment.split()) in actual, command


@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.name)
def test_links_in_docs_resolve_to_existing_files_and_definitions(page):
    for label, target in re.findall(r"\[([^\]]*)\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        path = page.parent / target
        assert path.exists(), target
        if path.suffix == ".py" and re.fullmatch(r"`\w+`", label):
            assert re.search(rf"(def|class) {label[1:-1]}\b", path.read_text("utf-8")), label


@pytest.mark.parametrize(
    "command", [path.stem.removeprefix("logreg_") for path in sorted(ROOT.glob("*.py"))]
)
def test_command_reference_lists_every_option(command, capsys):
    with pytest.raises(SystemExit):
        importlib.import_module(f"lib.cli.{command}").main(["--help"])
    command_reference = Path(ROOT / "docs/commands.md").read_text("utf-8")
    assert [
        option
        for option in re.findall(r"--[a-z][a-z0-9-]+", capsys.readouterr().out)
        if option not in command_reference
    ] == []


def test_make_expands_a_quoted_tilde_in_the_data_path(checkout):
    shutil.copytree(DATASETS, checkout / "my 42")
    assert "PASS" in run_shell(f"HOME='{checkout}' make 'DATA=~/my 42'", checkout)


def test_make_reports_an_unsupported_python_version_and_creates_no_venv(checkout):
    old_python = checkout / "python3.8"
    old_python.write_text('#!/bin/sh\n[ "$1" = -V ] && echo Python 3.8.18\n[ "$1" != -c ]\n')
    old_python.chmod(0o755)
    output = run_shell(f"! make VENV=other PYTHON={old_python} 2>&1", checkout)
    assert "needs Python 3.15 or newer" in output
    assert "Python 3.8.18" in output
    assert not (checkout / "other").exists()


def test_python_blocks_in_docs_run(checkout):
    (checkout / "dslr_logreg").symlink_to("lib")
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL
    )
    (checkout / "example.py").write_text("".join(blocks))
    run_shell("python example.py", checkout)
    assert sum(len(pd.read_csv(path)) for path in checkout.glob("scored-*.csv")) == 4361
