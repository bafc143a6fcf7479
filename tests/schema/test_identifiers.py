"""A column is excluded as an ID if its name and values match; values alone cause a warning."""

import numpy as np
import pytest
from conftest import generate_table, write_csv


def generate_serial_numbers(low, high):
    return low + np.random.default_rng(0).choice(high - low, 300, replace=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("MOBILE", generate_serial_numbers(10**9, 2 * 10**9)),
        ("PID", generate_serial_numbers(10**7, 10**9)),
        ("ticketno", generate_serial_numbers(1, 400_000)),
        ("index", np.arange(300) % 50 + 1),
        ("agency_ids", np.resize(["383;458", "349", "260", "17", "88", "90", "91"], 300)),
        ("sender", [f"Pat <pat{index % 30}@example.org>" for index in range(300)]),
        ("line", [f"(415) 555-{1000 + index % 30}" for index in range(300)]),
        ("contact", [f"user{index % 9}@example.org" for index in range(300)]),
    ],
)
@pytest.mark.parametrize("options", [[], ["--holdout", 0.2]])
def test_identifier_is_excluded(dslr, name, values, options):
    report = dslr.train(generate_table().assign(**{name: values}), *options)
    assert report["left_out"] == {name: "identifier"}


@pytest.mark.parametrize("values", [generate_serial_numbers(10**10, 10**11), np.arange(300) % 50])
def test_identifier_with_an_unknown_name_is_kept_with_a_warning(dslr, values):
    arguments = ["train", write_csv(generate_table().assign(uprn=values)), "--target", "y"]
    result = dslr(*arguments)
    assert "--drop uprn" in result.err
    assert "Numeric      a, b, c, uprn" in result.out
    assert dslr(*arguments, "--numeric", "uprn").err == ""


def test_measurements_with_similar_names_or_values_get_no_warning(dslr):
    rng = np.random.default_rng(0)
    table = generate_table().assign(
        mobile=rng.integers(2, size=300),
        index=rng.integers(60, size=300),
        revenue=rng.lognormal(15, 1.5, 300).round(),
    )
    assert dslr("train", write_csv(table), "--target", "y").err == ""
    assert dslr.train(table)["left_out"] == {}


def test_repeated_email_address_defines_clusters(dslr):
    table = generate_table().assign(email=[f"user{index // 3}@example.org" for index in range(300)])
    assert "(100 clusters)" in dslr("train", write_csv(table), "--target", "y").err


def test_zero_placeholder_does_not_make_a_year_categorical(dslr):
    years = [f"{1960 + index % 50}" if index > 10 else "0000" for index in range(300)]
    report = dslr("train", write_csv(generate_table().assign(Year=years)), "--target", "y").out
    assert "Numeric      a, b, c, Year" in report


def test_order_option_warns_about_an_absent_level(dslr):
    arguments = ["--target", "y", "--order", "y=worst,k0,k1"]
    assert "--order lists 'worst'" in dslr("train", write_csv(generate_table()), *arguments).err
