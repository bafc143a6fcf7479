"""Hive partition keys keep their spelling."""

from conftest import generate_table


def test_partition_key_keeps_its_leading_zeros(dslr):
    table = generate_table().assign(zip=["02200", "11000"] * 150, year=[2024, 2025, 2026] * 100)
    table.to_parquet("parts", partition_cols=["zip", "year"])
    dslr.train(generate_table())

    predictions = dslr.predict_table("parts", "--keep", "zip,year")

    assert set(predictions["zip"]) == {"02200", "11000"}
    assert set(predictions["year"]) == {"2024", "2025", "2026"}
