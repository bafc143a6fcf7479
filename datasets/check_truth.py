"""Check that a directory's dataset_truth.csv can be used to score its dataset_test.csv.

Usage: python -m datasets.check_truth DIRECTORY

Exits with status 0 if it can; otherwise prints the reason and exits with status 1.
"""

import sys
import zlib
from pathlib import Path

from lib.hogwarts import GENERATED_CHECKSUMS


def find_truth_file_error(data_directory: Path) -> str | None:
    """Return why the truth file in `data_directory` is unusable, or None if it is usable.

    It is unusable if it is missing, or if only one of the test and truth files has a checksum in
    GENERATED_CHECKSUMS.
    """
    if not (data_directory / "dataset_truth.csv").is_file():
        return f"{data_directory} has no truth file (dataset_truth.csv)"
    test_is_generated, truth_is_generated = (
        path.is_file()
        and zlib.crc32(path.read_bytes().replace(b"\r\n", b"\n")) in GENERATED_CHECKSUMS
        for path in (data_directory / "dataset_test.csv", data_directory / "dataset_truth.csv")
    )
    if truth_is_generated and not test_is_generated:
        return (
            f"{data_directory} has no truth file for this dataset_test.csv: "
            "dataset_truth.csv belongs to the generated test set"
        )
    if test_is_generated and not truth_is_generated:
        return (
            f"{data_directory} has no truth file for the generated dataset_test.csv: "
            "dataset_truth.csv belongs to a different test set"
        )
    return None


if __name__ == "__main__":
    if error_message := find_truth_file_error(Path(sys.argv[1])):
        sys.exit(
            f"{error_message}.\nThe predictions cannot be scored, so cross-validation gives an "
            "estimate instead."
        )
