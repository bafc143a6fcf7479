"""Generate the benchmark datasets: python -m benchmarks.inputs OUTPUT_DIRECTORY NAME..."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from datasets.generate import (
    COMPLETE_COURSES,
    COURSES,
    HOUSE_SIZES,
    MISSING_RATE,
    generate_students,
)

rng = np.random.default_rng(0)


def generate_hogwarts(row_count: int) -> pd.DataFrame:
    """Generate `row_count` students from the distributions of the bundled datasets.

    The marks are not rounded, as in 42's files.
    """
    header, *student_rows = generate_students(min(row_count, 5000), 0, seed=0)
    table = pd.DataFrame(student_rows, columns=header).sample(
        row_count, replace=True, random_state=0
    )
    table["Index"] = np.arange(row_count)
    house_codes = pd.Categorical(table["Hogwarts House"], list(HOUSE_SIZES)).codes.copy()
    is_mislabeled = rng.random(row_count) < 0.015
    house_codes[is_mislabeled] = (
        house_codes[is_mislabeled] + rng.integers(1, 4, is_mislabeled.sum())
    ) % 4
    for course, house_parameters in COURSES.items():
        if house_parameters:
            table[course] = rng.normal(*np.array(house_parameters)[house_codes].T)
    table["Defense Against the Dark Arts"] = -table["Astronomy"] / 100
    for course in COURSES:
        table[course] = table[course].mask(
            (rng.random(row_count) < MISSING_RATE) & (course not in COMPLETE_COURSES)
        )
    return table


def generate_numeric_dataset(
    row_count: int, feature_count: int, class_count: int, is_imbalanced: bool = False
) -> pd.DataFrame:
    """Generate `feature_count` correlated features, with labels sampled from a linear model.

    There are `class_count` classes or, if `is_imbalanced`, two, the minority with 1% of the rows.
    """
    x = (
        rng.normal(size=(row_count, feature_count))
        + rng.normal(size=(row_count, 5)) @ rng.normal(size=(5, feature_count)) / 2
    )
    z = x @ rng.normal(size=(feature_count, class_count)) * 1.5 / feature_count**0.5 + rng.gumbel(
        size=(row_count, class_count)
    )
    margin = z[:, 0] - z[:, 1]
    labels = margin > np.quantile(margin, 0.99) if is_imbalanced else z.argmax(axis=1)
    table = pd.DataFrame(x.round(5), columns=[f"x{j}" for j in range(feature_count)])
    return table.assign(label=[f"class {int(label)}" for label in labels])


def generate_categorical_dataset(row_count: int) -> pd.DataFrame:
    """Generate `row_count` rows like Adult census data: 6 numeric, 8 skewed categorical columns."""
    table, z = generate_numeric_dataset(row_count, 6, 2), rng.logistic(size=row_count)
    for column_index, level_count in enumerate((9, 16, 7, 15, 6, 5, 2, 42)):
        level_weights = 1 / np.arange(1, level_count + 1) ** 1.5
        level_codes = rng.choice(level_count, row_count, p=level_weights / level_weights.sum())
        table[f"c{column_index}"] = np.array([f"level-{code}" for code in range(level_count)])[
            level_codes
        ]
        z += rng.normal(size=level_count)[level_codes] / 2
    z += table["x0"].to_numpy()
    return table.assign(label=np.where(z > np.quantile(z, 0.75), "high", "low"))


def generate_high_cardinality_dataset(
    row_count: int, categorical_count: int, level_count: int
) -> pd.DataFrame:
    """Generate 2 numeric and `categorical_count` categorical features.

    Each categorical feature has `level_count` equally probable levels.
    """
    table, z = generate_numeric_dataset(row_count, 2, 2), rng.logistic(size=row_count)
    for column_index in range(categorical_count):
        level_codes = rng.integers(level_count, size=row_count)
        table[f"c{column_index}"] = np.array([f"level-{code}" for code in range(level_count)])[
            level_codes
        ]
        z += rng.normal(size=level_count)[level_codes] / 2
    return table.assign(label=np.where(z + table["x0"] > 0, "high", "low"))


def generate_interaction_dataset(row_count: int) -> pd.DataFrame:
    """Resample 1,600 students to `row_count` rows and add Gaussian noise to the marks.

    The repeated mislabeled students cause --flexible to select pairwise interactions.
    """
    table = generate_hogwarts(1600).sample(row_count, replace=True, random_state=0)
    table["Index"] = np.arange(row_count)
    for course in COURSES:
        table[course] += rng.normal(size=row_count) * 0.15 * table[course].std()
    return table


def generate_messages(row_count: int) -> pd.DataFrame:
    """Generate `row_count` messages of about 16 synthetic words with Zipf-distributed frequencies.

    20% of the words have a nonzero coefficient.
    """
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    random_words = ["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(30_000)]
    vocabulary = np.array(random_words)
    word_weights = 1 / np.arange(1, len(vocabulary) + 1)
    word_coefficients = rng.normal(size=len(vocabulary)) * (rng.random(len(vocabulary)) < 0.2)
    message_lengths = rng.poisson(15, row_count) + 1
    token_ids = rng.choice(
        len(vocabulary), message_lengths.sum(), p=word_weights / word_weights.sum()
    )
    token_ids_by_message = np.split(token_ids, np.cumsum(message_lengths)[:-1])
    z = np.array(
        [word_coefficients[message_tokens].sum() for message_tokens in token_ids_by_message]
    )
    labels = np.where(z - z.mean() + rng.logistic(size=row_count) > 0, "spam", "ham")
    texts = [
        " ".join(vocabulary[message_tokens]).capitalize() + "."
        for message_tokens in token_ids_by_message
    ]
    return pd.DataFrame({"message": texts, "label": labels})


def generate_customers(row_count: int) -> pd.DataFrame:
    """Generate `row_count` customer records with an ordinal and a binary target.

    They have an ID, skewed amounts, missing values, categorical features and a date.
    """
    table = pd.DataFrame({"customer_id": [f"C{index:07d}" for index in range(row_count)]})
    table["age"] = rng.integers(18, 85, row_count)
    table["income"] = rng.lognormal(10.5, 0.6, row_count).round()
    table["spend"] = (table["income"] * rng.beta(2, 60, row_count)).round(2)
    table["calls"] = rng.poisson(1.5, row_count)
    table["months"] = rng.integers(1, 96, row_count)
    z = 0.3 * table["calls"] - np.log(table["months"]) / 2 + ((table["age"] - 45) / 25) ** 2
    for column_name, level_count in (("plan", 3), ("channel", 5), ("region", 14)):
        level_codes = rng.integers(level_count, size=row_count)
        table[column_name] = np.array([f"{column_name} {code}" for code in range(level_count)])[
            level_codes
        ]
        z += rng.normal(size=level_count)[level_codes] / 2
    joined = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(2500, size=row_count), "D")
    z += np.sin(joined.month / 2) / 2 + rng.logistic(size=row_count)
    table["joined"] = joined.strftime("%Y-%m-%d")
    table["spend"] = table["spend"].mask(rng.random(row_count) < 0.04)
    return table.assign(stage=pd.qcut(z, 5, labels=False), label=np.where(z > 0.5, "left", "kept"))


def generate_games(row_count: int) -> pd.DataFrame:
    """Generate `row_count` games between teams of constant strength, 10% of which play each day."""
    team_count = max(row_count // 400, 20)
    strengths = rng.normal(size=team_count) / 4
    dates = pd.Timestamp("2005-01-01") + pd.to_timedelta(
        np.arange(row_count) * 20 // team_count, "D"
    )
    home = rng.integers(team_count, size=row_count)
    away = (home + rng.integers(1, team_count, size=row_count)) % team_count
    strength_difference = strengths[home] - strengths[away]
    table = pd.DataFrame({"date": dates.strftime("%Y-%m-%d"), "home": home, "away": away})
    table[["home", "away"]] = "Team " + table[["home", "away"]].astype(str)
    table["home_goals"] = rng.poisson(np.exp(0.3 + strength_difference))
    return table.assign(away_goals=rng.poisson(np.exp(0.1 - strength_difference)))


DATASET_GENERATORS: dict[str, Callable[[], pd.DataFrame]] = {
    "small": lambda: generate_hogwarts(1600),
    "50k": lambda: generate_hogwarts(50_000),
    "100k": lambda: generate_hogwarts(100_000),
    "1m": lambda: generate_hogwarts(1_000_000),
    "semicolons": lambda: generate_hogwarts(300_000),
    "wide": lambda: generate_numeric_dataset(20_000, 500, 2),
    "classes": lambda: generate_numeric_dataset(50_000, 20, 50),
    "categories": lambda: generate_categorical_dataset(200_000),
    "levels": lambda: generate_high_cardinality_dataset(1_000_000, 6, 50),
    "postcodes": lambda: generate_high_cardinality_dataset(200_000, 2, 5000),
    "pairs": lambda: generate_interaction_dataset(1_000_000),
    "messages": lambda: generate_messages(200_000),
    "messages_small": lambda: generate_messages(3000),
    "messages_large": lambda: generate_messages(100_000),
    "customers_small": lambda: generate_customers(3000),
    "customers_medium": lambda: generate_customers(30_000),
    "customers_large": lambda: generate_customers(300_000),
    "games_small": lambda: generate_games(3000),
    "games_large": lambda: generate_games(100_000),
    "rare": lambda: generate_numeric_dataset(300_000, 20, 2, is_imbalanced=True),
}

if __name__ == "__main__":
    for name in sys.argv[2:]:
        rng = np.random.default_rng(0)
        sep, decimal = (";", ",") if name == "semicolons" else (",", ".")
        temporary_path = Path(sys.argv[1]) / "draft.csv"
        DATASET_GENERATORS[name]().to_csv(temporary_path, index=False, sep=sep, decimal=decimal)
        temporary_path.replace(temporary_path.with_stem(name))
