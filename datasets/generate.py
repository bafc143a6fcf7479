"""Generate the bundled datasets: python datasets/generate.py [OUTPUT_DIRECTORY]

Only summary statistics come from 42's files; no row or name does.
"""

import math
import random
import sys
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path

HOUSE_SIZES = {"Gryffindor": 327, "Hufflepuff": 529, "Ravenclaw": 443, "Slytherin": 301}
# The (mean, standard deviation) of each course's marks per house, in the order of HOUSE_SIZES.
COURSES = {
    "Arithmancy": ((49_600, 16_600),) * 4,
    "Astronomy": ((504, 160), (506, 148), (-494, 143), (-508, 115)),
    "Herbology": ((-5.0, 1.8), (5.0, 1.7), (5.1, 1.8), (-5.0, 2.1)),
    "Defense Against the Dark Arts": (),  # Computed as -Astronomy / 100.
    "Divination": ((4.9, 1.3), (5.0, 1.5), (5.0, 1.3), (-5.1, 1.7)),
    "Muggle Studies": ((-510, 205), (-499, 174), (505, 178), (-496, 141)),
    "Ancient Runes": ((597, 33), (400, 38), (600, 31), (399, 31)),
    "History of Magic": ((-5.1, 1.5), (5.0, 2.0), (4.9, 1.3), (4.9, 1.9)),
    "Transfiguration": ((948, 17), (1050, 16), (1049, 14), (1052, 16)),
    "Potions": ((2.8, 2.2), (5.0, 2.4), (7.1, 2.3), (9.5, 1.8)),
    "Care of Magical Creatures": ((-0.05, 0.97),) * 4,
    "Charms": ((-253.0, 2.5), (-244.3, 1.6), (-230.7, 1.5), (-250.1, 3.4)),
    "Flying": ((195, 38), (-8, 46), (-2, 34), (-74, 43)),
}
COMPLETE_COURSES = ("Charms", "Flying")
MISSING_RATE = 0.02
SYLLABLES = (
    "bra",
    "dru",
    "fen",
    "gwy",
    "hob",
    "kel",
    "mor",
    "nix",
    "pim",
    "quo",
    "syl",
    "thu",
    "vex",
    "wyr",
    "zan",
)


def _generate_name(rng: random.Random, syllable_count: int) -> str:
    return "".join(rng.choices(SYLLABLES, k=syllable_count)).capitalize()


def _generate_marks(rng: random.Random, house: str) -> list[str]:
    """Return one CSV cell per course, sampled for `house`; a missing value is an empty cell."""
    house_index = list(HOUSE_SIZES).index(house)
    marks = {
        course: round(rng.gauss(*house_parameters[house_index]), 6)
        for course, house_parameters in COURSES.items()
        if house_parameters
    }
    marks["Arithmancy"] = float(round(marks["Arithmancy"]))
    marks["Defense Against the Dark Arts"] = round(-marks["Astronomy"] / 100, 8)
    return [
        "" if course not in COMPLETE_COURSES and rng.random() < MISSING_RATE else str(marks[course])
        for course in COURSES
    ]


def generate_students(row_count: int, label_noise_rate: float, seed: int) -> Iterator[list[str]]:
    """Yield a header and `row_count` students in the column layout of 42's files.

    A proportion `label_noise_rate` of the students have marks sampled for another house.
    """
    rng = random.Random(seed)
    houses = [
        house
        for house, house_size in HOUSE_SIZES.items()
        for _ in range(math.ceil(house_size * row_count / 1600))
    ]
    rng.shuffle(houses)
    mislabeled_indices = set(rng.sample(range(row_count), round(row_count * label_noise_rate)))
    yield ["Index", "Hogwarts House", "First Name", "Last Name", "Birthday", "Best Hand", *COURSES]
    for index, house in enumerate(houses[:row_count]):
        other_houses = [other_house for other_house in HOUSE_SIZES if other_house != house]
        marks_house = rng.choice(other_houses) if index in mislabeled_indices else house
        birthday = date(1996, 11, 1) + timedelta(days=rng.randrange(1830))
        personal_fields = [
            _generate_name(rng, 2),
            _generate_name(rng, 3),
            str(birthday),
            rng.choice(("Left", "Right")),
        ]
        yield [str(index), house, *personal_fields, *_generate_marks(rng, marks_house)]


def generate_matches(day_count: int, seed: int) -> Iterator[list[str]]:
    """Yield a header and `day_count` days of matches between teams whose strengths drift.

    Every feature is known before the match. The coefficient of `form_diff` increases over time
    (concept drift), so recent matches are the more representative training data.
    """
    rng = random.Random(seed)
    teams = [f"Team {number:02}" for number in range(1, 61)]
    strengths = {team: rng.gauss(0, 0.7) for team in teams}
    ratings, forms = dict.fromkeys(teams, 1500.0), dict.fromkeys(teams, 0.5)
    last_match_day = dict.fromkeys(teams, -7)
    yield [
        "match_id",
        "date",
        "team_1",
        "team_2",
        "rating_diff",
        "form_diff",
        "rest_diff",
        "lan",
        "winner",
    ]
    match_id = 0
    for day in range(day_count):
        strengths = {
            team: 0.999 * strength + rng.gauss(0, 0.03) for team, strength in strengths.items()
        }
        scheduled_teams = rng.sample(teams, 2 * rng.randint(2, 6))
        for team_1, team_2 in zip(scheduled_teams[::2], scheduled_teams[1::2], strict=True):
            is_lan = rng.random() < 0.35
            rating_diff, form_diff = (
                ratings[team_1] - ratings[team_2],
                forms[team_1] - forms[team_2],
            )
            rest_diff = last_match_day[team_2] - last_match_day[team_1]
            log_odds = (strengths[team_1] - strengths[team_2]) * (1.5 if is_lan else 0.8)
            log_odds += 0.35 * math.tanh(rest_diff / 3) + (2.4 * day / day_count - 1.2) * form_diff
            team_1_won = rng.random() < 1 / (1 + math.exp(-log_odds))
            match_id += 1
            yield [
                str(match_id), str(date(2023, 1, 1) + timedelta(days=day)), team_1, team_2,
                str(round(rating_diff)), f"{form_diff:.3f}", str(rest_diff), str(int(is_lan)),
                "1" if team_1_won else "2",
            ]  # fmt: skip
            residual = team_1_won - 1 / (1 + 10 ** (-rating_diff / 400))
            for team, sign, result in ((team_1, 1, team_1_won), (team_2, -1, not team_1_won)):
                ratings[team] += 24 * sign * residual
                forms[team] += 0.2 * (result - forms[team])
                last_match_day[team] = day


def generate_league(season_count: int, seed: int) -> tuple[list[list[str]], list[list[str]]]:
    """Return the results and the next week's fixtures of a 12-club league, each with a header.

    Each of the `season_count` seasons is a double round robin; the last is incomplete.
    """
    rng = random.Random(seed)
    clubs = [f"{_generate_name(rng, 2)} {suffix}" for suffix in ("Town", "City", "Rovers") * 4]
    strengths = {club: rng.gauss(0, 0.35) for club in clubs}
    header, games = ["date", "home", "away", "home_goals", "away_goals", "shots", "result"], []
    for week in range(22 * season_count - 3):
        day = date(2020 + week // 22, 3, 1) + timedelta(weeks=week % 22)
        strengths = {
            club: 0.997 * strength + rng.gauss(0, 0.025) for club, strength in strengths.items()
        }
        clubs.insert(1, clubs.pop())  # Round-robin scheduling by the circle method.
        for pair in zip(clubs[:6], clubs[:5:-1], strict=True):
            home, away = pair if week % 2 else pair[::-1]
            home_log_advantage = strengths[home] - strengths[away] + 0.15
            goals = [
                sum(rng.random() < 0.015 * math.exp(sign * home_log_advantage) for _ in range(90))
                for sign in (1, -1)
            ]
            result = "draw" if goals[0] == goals[1] else "home" if goals[0] > goals[1] else "away"
            shots = 3 * sum(goals) + rng.randint(8, 20)
            games.append([str(day), home, away, *map(str, (*goals, shots)), result])
    return [header, *games[:-6]], [row[:3] for row in (header, *games[-6:])]


def _format_csv(rows: Iterable[list[str]]) -> str:
    return "".join(",".join(row) + "\n" for row in rows)


def generate_files() -> dict[str, str]:
    """Return the CSV content of each bundled dataset, keyed by file name."""
    header, *test_rows = generate_students(400, 0.01, seed=2)
    results, fixtures = generate_league(7, seed=4)
    return {
        "results.csv": _format_csv(results),
        "fixtures.csv": _format_csv(fixtures),
        "dataset_train.csv": _format_csv(generate_students(1600, 0.015, seed=1)),
        "dataset_test.csv": _format_csv([header, *([row[0], "", *row[2:]] for row in test_rows)]),
        "dataset_truth.csv": _format_csv(row[:2] for row in (header, *test_rows)),
        "matches.csv": _format_csv(generate_matches(1096, seed=3)),
    }


if __name__ == "__main__":
    output_directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for file_name, content in generate_files().items():
        (output_directory / file_name).write_text(content, encoding="utf-8", newline="\n")
