"""Constants of the 42 assignment: target column, file names, house colors and checksums."""

import os

TARGET = "Hogwarts House"
PREDICTIONS_FILE = "houses.csv"
TRAINING_FILE = "dataset_train.csv"
DATASET_DIRECTORY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "datasets")

# Scarlet, yellow, blue and green, far enough apart in lightness for color-blind readers.
HOUSE_COLORS = {
    "Gryffindor": "#9e1b1b",
    "Hufflepuff": "#f0bf1a",
    "Ravenclaw": "#1f5fc4",
    "Slytherin": "#3fb593",
}

# 42's files have the names and ids of the bundled ones, so only a checksum distinguishes them.
_GENERATED_STUDENTS = "generated data, not 42's file: its students are not the grader's"
_GENERATED_GAMES = "generated data: its teams and games are fictitious"
GENERATED_CHECKSUMS = {  # By CRC-32.
    0x5287D988: _GENERATED_STUDENTS,  # dataset_train.csv
    0x113284AC: _GENERATED_STUDENTS,  # dataset_test.csv
    0xB0FE7485: _GENERATED_STUDENTS,  # dataset_truth.csv
    0xB105C66F: _GENERATED_GAMES,  # matches.csv
    0xF9DEDB25: _GENERATED_GAMES,  # results.csv
    0xFFFA2298: _GENERATED_GAMES,  # fixtures.csv
}


def is_target(name: str) -> bool:
    """Return whether `name` is the assignment's target column, ignoring case."""
    return name.casefold() == TARGET.casefold()
