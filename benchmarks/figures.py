"""Regenerate the figures in docs/images from the generated data: python -m benchmarks.figures

The screenshot of the HTML report requires Chromium.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from lib.options.dialect import Dialect
from lib.options.training import Options
from lib.pipeline import read_training_data, run_training
from lib.plots import canvas, style
from lib.solvers.fit import FailedFitError
from lib.stats import mean
from lib.table.csv.reader import CsvFile
from lib.utils.diagnostics import Diagnostics

TRAIN_PATH = "datasets/dataset_train.csv"
REPORT_PATH = Path("benchmarks/output/model.html")
EPOCH_COUNT = 20
COMMANDS = (
    *(
        f"{name}.py {TRAIN_PATH} -o docs/images/{name}.png"
        for name in ("histogram", "scatter_plot", "pair_plot")
    ),
    "logreg_train.py datasets/matches.csv --target winner --positive 1 --flexible --date date "
    f"--holdout 180d --plot docs/images/flexible.png --report {REPORT_PATH} -o {os.devnull}",
    "logreg_train.py datasets/results.csv --target result --date date --teams home,away "
    "--scores home_goals,away_goals --holdout 2025-01-01 --tune "
    f"--plot docs/images/matches.png -o {os.devnull}",
)
BATCH_OPTIONS = Options(iterations=EPOCH_COUNT)
PANELS = {
    "Three optimizers at their default learning rates": {
        "batch": Options(),
        "mini-batch": Options(optimizer="minibatch", epochs=EPOCH_COUNT),
        "SGD": Options(optimizer="sgd", epochs=EPOCH_COUNT),
    },
    "Batch gradient descent at fixed learning rates": {
        "0.03: too small": replace(BATCH_OPTIONS, learning_rate=0.03),
        "3": replace(BATCH_OPTIONS, learning_rate=3),
        "1000: too large": replace(BATCH_OPTIONS, learning_rate=1000),
    },
}


def compute_loss_curve(options: Options) -> list[float]:
    """Train with `options` and return the mean loss over the classes, up to epoch EPOCH_COUNT."""
    training_data = read_training_data(CsvFile(TRAIN_PATH, Dialect()), options, Diagnostics())
    try:
        class_loss_curves = run_training(
            training_data, options, Diagnostics()
        ).fit_result.fit.losses
    except FailedFitError as error:
        assert error.fit
        class_loss_curves = error.fit.losses
    return [
        mean(epoch_losses)
        for epoch_losses in np.array([curve[: EPOCH_COUNT + 1] for curve in class_loss_curves]).T
    ]


def draw_loss_curves(figure: Figure) -> None:
    """Draw the loss curves of each entry of PANELS on its own axes of `figure`."""
    canvas.resize_figure(figure, 11, 4.4)
    for axes, (title, options_by_label) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        for (label, options), line_style in zip(
            options_by_label.items(), ("b-", "r--", "g:"), strict=True
        ):
            axes.semilogy(compute_loss_curve(options), line_style, marker=".", label=label)
        axes.set(title=title, xlabel="Epoch", xticks=range(0, EPOCH_COUNT + 1, 5))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if "optimizers" in title else (1,)))
        axes.yaxis.set_minor_formatter("")
        axes.set_ylabel("Cost J (log scale)")
        axes.legend()
    style.add_headline(
        figure,
        "Training cost by epoch",
        f"Mean of the four houses.{style.format_source_path(TRAIN_PATH)}",
    )


def capture_report_screenshot() -> None:
    """Save a screenshot of REPORT_PATH to docs/images/page.png with headless Chromium."""
    # Chromium does not start as root without --no-sandbox.
    sandbox_flags = ["--no-sandbox"] if os.geteuid() == 0 else []
    screenshot_flags = [
        "--window-size=960,1300",
        "--hide-scrollbars",
        "--screenshot=docs/images/page.png",
    ]
    with tempfile.TemporaryDirectory() as profile_directory:
        browser_command = [
            "chromium",
            "--headless",
            f"--user-data-dir={profile_directory}",
            *sandbox_flags,
        ]
        browser_command.append("--disable-background-networking")
        subprocess.run(
            [*browser_command, *screenshot_flags, REPORT_PATH.resolve().as_uri()],
            check=True,
            capture_output=True,
        )


if __name__ == "__main__":
    REPORT_PATH.parent.mkdir(exist_ok=True)
    for command in COMMANDS:
        subprocess.run([sys.executable, *shlex.split(command)], check=True, capture_output=True)
    canvas.save_figure(draw_loss_curves, "docs/images/descent.png", Diagnostics())
    capture_report_screenshot()
