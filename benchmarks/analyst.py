"""Time the analysis features against peer scripts: python -m benchmarks.analyst [TITLE...]

Each job runs on a small and a large generated dataset, through the CLI and the Python API.
"""

import shlex
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pandas as pd

import lib as dslr

from . import analyst_peers as peers
from .bench import OUTPUT_DIRECTORY, ensure_dataset, measure_command

WEIGHTS_PATH = OUTPUT_DIRECTORY / "analyst.json"
TRAIN_COMMAND = f"logreg_train.py {{file}} -o {OUTPUT_DIRECTORY / 'analyst.other.json'}"
PREDICT_COMMAND = f"logreg_predict.py {{file}} {WEIGHTS_PATH} -o {OUTPUT_DIRECTORY}/analyst.ours"
BASE_OPTIONS: dict[str, Any] = {"target": "label", "features": ",".join(peers.FEATURES)}
INFERENCE_OPTIONS: dict[str, Any] = BASE_OPTIONS | {"l2": 0, "missing": "drop"}


class Job(NamedTuple):
    """A DSLR command, its Python API equivalent if any, and the peer to compare them with.

    `peer_function` names a function of analyst_peers.py. `api_peer_function`, if set, replaces it
    in the comparison with `api_call`.
    """

    command_template: str
    api_call: Callable[[Any], object] | None
    peer_function: str
    dataset_name: str = "customers"
    suffix: str = ".csv"
    api_peer_function: str | None = None


@cache
def load_model() -> dslr.Model:
    """Return the model that `main` saved to WEIGHTS_PATH."""
    return dslr.load(WEIGHTS_PATH)


def create_training_job(
    peer_function: str, dataset_name: str = "customers", suffix: str = ".csv", **options: Any
) -> Job:
    """Return a job that trains with `options`. It has an API call only if `suffix` is .csv."""
    flags = [f"--{key}" + f" {value}" * (value is not True) for key, value in options.items()]

    def fit_model(frame: Any) -> object:
        model = dslr.fit(frame, **options)
        return model.summary() if options.get("summary") else model

    return Job(
        f"{TRAIN_COMMAND} {' '.join(flags)}",
        fit_model if suffix == ".csv" else None,
        peer_function,
        dataset_name,
        suffix,
    )


JOBS = {
    "a plain fit": create_training_job("fit_model", **BASE_OPTIONS),
    "from a workbook": create_training_job("fit_model", suffix=".xlsx", **BASE_OPTIONS),
    "from Parquet": create_training_job("fit_model", suffix=".parquet", **BASE_OPTIONS),
    "from a zipped file": create_training_job("fit_model", suffix=".zip", **BASE_OPTIONS),
    "--calendar": create_training_job("fit_date_features", **BASE_OPTIONS, calendar="joined"),
    "--text": create_training_job("fit_text_model", "messages", target="label", text="message"),
    "--flexible --increasing": create_training_job(
        "fit_monotonic_boosting", **BASE_OPTIONS, flexible=True, increasing="calls"
    ),
    "ordinal --summary": create_training_job(
        "fit_ordinal_model",
        **INFERENCE_OPTIONS | {"target": "stage"},
        multiclass="ordinal",
        summary=True,
    ),
    "--interact --effects": create_training_job(
        "compute_marginal_effects",
        **INFERENCE_OPTIONS,
        interact="age,plan",
        effects=True,
        summary=True,
    ),
    "--cv 5 --predictions": create_training_job(
        "write_out_of_fold_predictions",
        **BASE_OPTIONS,
        cv=5,
        predictions=OUTPUT_DIRECTORY / "analyst.ours.csv",
    ),
    "--teams": create_training_job(
        "fit_elo_model", "games", date="date", teams="home,away", scores="home_goals,away_goals"
    ),
    "Table 1": Job(
        f"describe.py {{file}} --by label --all --format markdown "
        f"--features {BASE_OPTIONS['features']}",
        partial(dslr.describe, by="label", all=True, features=peers.FEATURES),
        "format_table_one",
    ),
    "--reasons 3, and explain": Job(
        f"{PREDICT_COMMAND}.csv --reasons 3",
        lambda frame: load_model().explain(frame),
        "write_reasons",
        api_peer_function="compute_contributions",
    ),
    "predict --proba": Job(
        f"{PREDICT_COMMAND}.csv --proba",
        lambda frame: load_model().predict_proba(frame),
        "write_csv_predictions",
        api_peer_function="predict_probabilities",
    ),
    "predict to a workbook": Job(
        f"{PREDICT_COMMAND}.xlsx --proba", None, "write_excel_predictions", suffix=".xlsx"
    ),
    "predict to Parquet": Job(
        f"{PREDICT_COMMAND}.parquet --proba", None, "write_parquet_predictions", suffix=".parquet"
    ),
}


def ensure_input_file(dataset_name: str, suffix: str) -> str:
    """Return the path of `dataset_name` in the format of `suffix`, creating the file if needed."""
    path = Path(ensure_dataset(dataset_name)).with_suffix(suffix)
    if not path.exists():
        table = pd.read_csv(ensure_dataset(dataset_name))
        if suffix == ".xlsx":
            table.to_excel(path, index=False, engine="openpyxl")
        elif suffix == ".parquet":
            table.to_parquet(path, index=False)
        else:
            table.to_csv(path.with_suffix(".csv.zip"), index=False)
            path.with_suffix(".csv.zip").rename(path)
    return str(path)


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the wall-clock duration of one call to `function`."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_median_seconds(
    first_function: Callable[[], object], second_function: Callable[[], object]
) -> tuple[float, float]:
    """Return the median duration of each function over 5 alternating runs.

    If the first pair of runs takes 20 s or more, it is the only one.
    """
    duration_pairs = [(measure_seconds(first_function), measure_seconds(second_function))]
    if sum(duration_pairs[0]) < 20:
        duration_pairs += [
            (measure_seconds(first_function), measure_seconds(second_function)) for _ in range(4)
        ]
    first_durations, second_durations = zip(*duration_pairs, strict=True)
    return median(first_durations), median(second_durations)


def format_timing(dslr_seconds: float, peer_seconds: float) -> str:
    """Format `dslr_seconds` and the speedup relative to `peer_seconds`."""
    return f"{dslr_seconds:.2g} s, {peer_seconds / dslr_seconds:.1f}x"


def benchmark_job(job: Job) -> list[str]:
    """Time `job` and return 4 table cells: CLI small, CLI large, API small and API large."""
    command_cells, api_cells = [], []
    # These peers would take many minutes on the large dataset.
    is_slow = job.suffix == ".xlsx" or job.peer_function == "fit_ordinal_model"
    for size in ("small", "medium" if is_slow else "large"):
        path = ensure_input_file(f"{job.dataset_name}_{size}", job.suffix)
        dslr_command = shlex.split(job.command_template.format(file=path))
        peer_command = ["-m", "benchmarks.analyst_peers", job.peer_function, path]
        durations = measure_median_seconds(
            partial(measure_command, dslr_command), partial(measure_command, peer_command)
        )
        command_cells.append(format_timing(*durations))
        if job.api_call:
            frame = pd.read_csv(path)
            peer_call = getattr(peers, job.api_peer_function or job.peer_function)
            durations = measure_median_seconds(
                partial(job.api_call, frame), partial(peer_call, frame)
            )
            api_cells.append(format_timing(*durations))
    return command_cells + (api_cells or ["", ""])


def print_report_overhead() -> None:
    """Print the time that --report adds to training, since the HTML report has no peer."""
    for size in ("small", "large"):
        for is_flexible in (False, True):
            job = create_training_job("", **BASE_OPTIONS, holdout=0.2)
            base_command = shlex.split(
                job.command_template.format(file=ensure_dataset(f"customers_{size}"))
            )
            base_command += ["--flexible"] * is_flexible
            report_command = [*base_command, "--report", str(OUTPUT_DIRECTORY / "analyst.html")]
            report_seconds, base_seconds = measure_median_seconds(
                partial(measure_command, report_command), partial(measure_command, base_command)
            )
            overhead_seconds = report_seconds - base_seconds
            print(f"--report adds {overhead_seconds:.2f} s ({size}, flexible={is_flexible})")


def print_single_row_latency(table: pd.DataFrame) -> None:
    """Print the time taken to predict the probabilities of the first row of `table`."""
    row = table.head(1)
    dslr_seconds, peer_seconds = measure_median_seconds(
        partial(load_model().predict_proba, row), partial(peers.predict_probabilities, row)
    )
    print(f"The probabilities of one row take {format_timing(dslr_seconds, peer_seconds)}")


def main(title_filters: list[str]) -> None:
    """Run the jobs whose title contains one of `title_filters`, or all jobs if it is empty."""
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    small_table = pd.read_csv(ensure_dataset("customers_small"))
    dslr.fit(small_table, output=WEIGHTS_PATH, **BASE_OPTIONS)
    peers.save_model(small_table)
    print("| job | command, small | command, large | Python, small | Python, large |")
    print("|---|---|---|---|---|")
    for title, job in JOBS.items():
        if not title_filters or any(title_filter in title for title_filter in title_filters):
            print(f"| {title} | {' | '.join(benchmark_job(job))} |", flush=True)
    if not title_filters or "row" in title_filters:
        print_single_row_latency(small_table)
    if not title_filters or "report" in title_filters:
        print_report_overhead()


if __name__ == "__main__":
    main(sys.argv[1:])
