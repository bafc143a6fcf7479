"""Time the commands against peer scripts: python -m benchmarks.bench [SECTION...] [--runs N]"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from datasets.generate import COURSES

ROOT = Path(__file__).parent.parent
OUTPUT_DIRECTORY = ROOT / "benchmarks" / "output"
ALL_COURSES = ",".join(COURSES)
TEN_COURSES = ",".join(
    course
    for course in COURSES
    if course not in ("Arithmancy", "Astronomy", "Care of Magical Creatures")
)
GLUM_PYTHON = OUTPUT_DIRECTORY / "glum" / "bin" / "python"  # Created by `make bench`.
SHAPE_DATASETS = ("wide", "classes", "categories", "rare")
DATASETS_WITH_LABEL_COLUMN = (*SHAPE_DATASETS, "levels", "postcodes", "messages")

Command = Sequence[str]


@dataclass(frozen=True)
class Measurement:
    """The duration of one run, with a process's peak memory or a kernel's loss and accuracy."""

    seconds: float
    peak_megabytes: float
    fit_quality: str = ""


def measure_command(command: Command) -> Measurement:
    """Run Python with the arguments `command` and return its duration and peak memory.

    Exit if the command fails. This module imports no large library, because a child process's peak
    memory starts from its parent's.
    """
    python = GLUM_PYTHON if "glum" in command else sys.executable
    start_time = time.perf_counter()
    with subprocess.Popen(
        [python, "-W", "ignore", *command],
        cwd=ROOT,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},  # The peers are byte-compiled too.
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    if wait_status:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    if "benchmarks.kernels" in command:
        kernel_seconds, _, fit_quality = output.strip().partition(" ")
        return Measurement(float(kernel_seconds), 0, fit_quality)
    return Measurement(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def print_comparison(
    title: str, first_command: Command, second_command: Command, run_count: int
) -> None:
    """Time both commands `run_count` times and print their medians as a Markdown table row.

    The commands alternate, so that a change in system load affects both. A `run_count` above 1 is
    tripled if both take less than 2 s.
    """
    measurement_pairs = [(measure_command(first_command), measure_command(second_command))]
    max_seconds = max(measurement.seconds for measurement in measurement_pairs[0])
    pair_count = run_count * (3 if max_seconds < 2 and run_count > 1 else 1)
    measurement_pairs += [
        (measure_command(first_command), measure_command(second_command))
        for _ in range(pair_count - 1)
    ]
    cells = [title]
    for measurements in zip(*measurement_pairs, strict=True):
        peak_megabytes = max(measurement.peak_megabytes for measurement in measurements)
        detail = f"{peak_megabytes:.0f} MB" if peak_megabytes else measurements[0].fit_quality
        cells.append(
            f"{median(measurement.seconds for measurement in measurements):.2f} s"
            + f", {detail}" * bool(detail)
        )
    time_ratio = median(second.seconds / first.seconds for first, second in measurement_pairs)
    cells.append(f"{time_ratio:.2f}x")
    print(f"| {' | '.join(cells)} |", flush=True)


def ensure_dataset(dataset_name: str) -> str:
    """Return the path of the CSV file of `dataset_name`, generating it if it does not exist."""
    path = OUTPUT_DIRECTORY / f"{dataset_name}.csv"
    if not path.exists():
        measure_command(["-m", "benchmarks.inputs", str(OUTPUT_DIRECTORY), dataset_name])
    return str(path)


def build_dslr_command(script: str, dataset_name: str, *options: str) -> Command:
    """Return the command that runs the DSLR `script` on `dataset_name` with `options`."""
    stem = OUTPUT_DIRECTORY / dataset_name
    target_options = ["--target", "label"] if dataset_name in DATASETS_WITH_LABEL_COLUMN else []
    if script == "logreg_evaluate":
        return [f"{script}.py", f"{stem}.predicted", ensure_dataset(dataset_name)]
    arguments_by_script = {
        "describe": [],
        "logreg_train": ["-o", f"{stem}.json", *target_options],
        "logreg_predict": [f"{stem}.json", "-o", f"{stem}.predicted"],
    }
    return [
        f"{script}.py",
        ensure_dataset(dataset_name),
        *arguments_by_script.get(script, ["-o", f"{stem}.png", *target_options]),
        *options,
    ]


def build_peer_command(job: str, dataset_name: str, columns: str = ALL_COURSES) -> Command:
    """Return the command that runs `job` of peers.py; `columns` applies to Hogwarts data only."""
    return [
        "benchmarks/peers.py",
        job,
        ensure_dataset(dataset_name),
        *([] if dataset_name in DATASETS_WITH_LABEL_COLUMN else [columns]),
    ]


def build_kernel_command(job: str, dataset_name: str) -> Command:
    """Return the command that runs `job` of kernels.py on `dataset_name`."""
    return ["-m", "benchmarks.kernels", job, ensure_dataset(dataset_name)]


Jobs = list[tuple[str, Command, Command]]  # A title and the two commands to compare.


def build_target_jobs() -> Jobs:
    """Return the jobs of the main speed table in docs/benchmarks.md."""
    all_course_options = ("--features", ALL_COURSES)
    jobs: Jobs = []
    for dataset_name, size_label in (("small", "1,600 rows"), ("1m", "1M rows")):
        jobs += [
            (
                f"train, {size_label}, selecting ten courses",
                build_dslr_command("logreg_train", dataset_name),
                build_peer_command("train", dataset_name, TEN_COURSES),
            ),
            (
                f"train, {size_label}, 13 courses",
                build_dslr_command("logreg_train", dataset_name, *all_course_options),
                build_peer_command("train", dataset_name),
            ),
            (
                f"predict, {size_label}",
                build_dslr_command("logreg_predict", dataset_name),
                build_peer_command("predict", dataset_name),
            ),
            (
                f"describe, {size_label}",
                build_dslr_command("describe", dataset_name),
                build_peer_command("describe", dataset_name),
            ),
            (
                f"describe, {size_label}, against polars",
                build_dslr_command("describe", dataset_name),
                build_peer_command("polars", dataset_name),
            ),
        ]
    return [
        *jobs,
        (
            "train, 1M rows, lbfgs",
            build_dslr_command("logreg_train", "1m", *all_course_options, "--optimizer", "lbfgs"),
            build_peer_command("train", "1m"),
        ),
        (
            "--flexible, 1M rows",
            build_dslr_command("logreg_train", "1m", *all_course_options, "--flexible"),
            build_peer_command("boosting", "1m"),
        ),
        (
            "--flexible, 1M rows with pairs",
            build_dslr_command("logreg_train", "pairs", *all_course_options, "--flexible"),
            build_peer_command("boosting", "pairs"),
        ),
        (
            "train, 200,000 messages",
            build_dslr_command("logreg_train", "messages"),
            ["-m", "benchmarks.messages", ensure_dataset("messages")],
        ),
        (
            "levels: train, against glum",
            build_dslr_command("logreg_train", "levels"),
            build_peer_command("glum", "levels"),
        ),
        *(
            (
                f"{dataset_name}: {job}",
                build_dslr_command(f"logreg_{job}", dataset_name),
                build_peer_command(job, dataset_name),
            )
            for dataset_name in ("levels", "postcodes")
            for job in ("train", "predict")
        ),
        (
            "the statistics alone, 1M rows",
            build_kernel_command("statistics", "1m"),
            build_kernel_command("pandas", "1m"),
        ),
        *(
            (
                f"the fit alone, 1M rows, against {solver}",
                build_kernel_command("ours", "1m"),
                build_kernel_command(solver, "1m"),
            )
            for solver in ("newton-cholesky",)
        ),
        (
            "--tune, 50,000 rows",
            build_dslr_command("logreg_train", "50k", *all_course_options, "--tune"),
            build_peer_command("tune", "50k"),
        ),
        (
            "--cv 5, 50,000 rows",
            build_dslr_command("logreg_train", "50k", *all_course_options, "--cv", "5"),
            build_peer_command("cv", "50k"),
        ),
        (
            "sgd, the fit alone, 1,600 rows",
            build_kernel_command("sgd", "small"),
            build_kernel_command("textbook", "small"),
        ),
        (
            "pair plot, 1,600 rows",
            build_dslr_command("pair_plot", "small"),
            build_peer_command("pair_plot", "small"),
        ),
    ]


def build_shape_jobs() -> Jobs:
    """Return the jobs for each of SHAPE_DATASETS and for a semicolon-delimited file."""
    # Order matters: predict loads the model of the last train job; evaluate reads proba's output.
    commands_by_job = {
        "describe": ["describe"],
        "by": ["describe", "--by", "label"],
        "extended": ["describe", "--extended"],
        **{
            optimizer: ["logreg_train", "--optimizer", optimizer]
            for optimizer in ("lbfgs", "newton", "minibatch", "sgd")
        },
        "l1": ["logreg_train", "--l1", "1"],
        "derive": ["logreg_train", "--derive", "product=x0*x1"],
        "summary": ["logreg_train", "--l2", "0", "--summary"],
        "train": ["logreg_train"],
        "predict": ["logreg_predict"],
        "proba": ["logreg_predict", "--proba"],
        "evaluate": ["logreg_evaluate"],
    }
    all_course_options = ("--features", ALL_COURSES)
    return [
        *(
            (
                f"{dataset_name}: {job}",
                build_dslr_command(script, dataset_name, *options),
                build_peer_command(job, dataset_name),
            )
            for dataset_name in SHAPE_DATASETS
            for job, (script, *options) in commands_by_job.items()
        ),
        (
            "semicolons: describe",
            build_dslr_command("describe", "semicolons"),
            build_peer_command("describe", "semicolons"),
        ),
        (
            "semicolons: train",
            build_dslr_command("logreg_train", "semicolons", *all_course_options),
            build_peer_command("train", "semicolons"),
        ),
    ]


def build_plot_jobs() -> Jobs:
    """Return the jobs that compare each plot script with only reading its file in pandas."""
    return [
        (
            f"{script}: {dataset_name}",
            build_dslr_command(script, dataset_name),
            build_peer_command("read", dataset_name),
        )
        for script in ("histogram", "scatter_plot", "pair_plot")
        for dataset_name in ("small", "1m", *SHAPE_DATASETS)
    ]


def build_scaling_jobs() -> Jobs:
    """Return the jobs that compare each script on 100,000 rows and on 1,000,000 rows."""
    scripts = (
        "describe",
        "logreg_train",
        "logreg_predict",
        "logreg_evaluate",
        "histogram",
        "scatter_plot",
        "pair_plot",
    )
    return [
        (script, build_dslr_command(script, "100k"), build_dslr_command(script, "1m"))
        for script in scripts
    ]


SECTIONS: dict[str, tuple[Callable[[], Jobs], str]] = {
    "targets": (build_target_jobs, "ours | peer | peer / ours"),
    "shapes": (build_shape_jobs, "ours | peer | peer / ours"),
    "plots": (build_plot_jobs, "ours | reading with pandas | reading / ours"),
    "growth": (build_scaling_jobs, "100,000 rows | 1M rows | ratio"),
}


def main() -> None:
    """Run the requested sections and print a Markdown table for each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: targets)"
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="pairs of runs; tripled for jobs under 2 s"
    )
    parser.add_argument("--only", default="", help="run the jobs whose title contains this text")
    args = parser.parse_args()
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for section in args.sections or ["targets"]:
        build_jobs, column_headers = SECTIONS[section]
        print(f"\n| {section} | {column_headers} |\n|---|---|---|---|")
        for title, first_command, second_command in build_jobs():
            if "glum" in second_command and not GLUM_PYTHON.exists():
                print(f"| {title} | skipped: glum needs Python 3.14 | | |")
            elif args.only in title:
                print_comparison(title, first_command, second_command, args.runs)


if __name__ == "__main__":
    main()
