import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv


def test_role_is_inferred_for_each_column(dslr):
    row_indices = np.arange(300)
    table = generate_table().assign(
        customerID=[f"c{index}" for index in row_indices],
        remark=[f"note on {index} things" for index in row_indices],
        joined=[f"2024-01-{1 + index % 5:02}" for index in row_indices],
        birthday=36_000 + row_indices,
        same=3,
        blank="",
        paid=row_indices,
        heat_index=row_indices**2,
        shop_id=row_indices % 9,
        children=[["0", "1", "2", "3+"][index % 4] for index in row_indices],
    )
    report = dslr.train(table)
    assert report["features"] == [
        "a",
        "b",
        "c",
        "kind",
        "heat_index",
        "shop_id",
        "children",
    ]
    expected_reasons = {
        "customerID": "identifier",
        "remark": "free text",
        "joined": "date",
        "birthday": "date",
        "same": "constant",
        "blank": "empty",
        "paid": "row index",
    }
    assert report["left_out"] == read_weights_document()["left_out"] == expected_reasons
    assert list(dslr.predict_table("data.csv")) == ["customerID", "y"]
    feature_options = ["--features", "a,joined,birthday", "--categorical", "joined"]
    assert dslr.train(table, *feature_options)["features"] == ["a", "joined", "birthday"]
    assert list(dslr.predict_table("data.csv")) == ["customerID", "y"]
    assert "paid" not in dslr.train(table, "--id", "paid", "--drop", "a")["features"]
    assert list(dslr.predict_table("data.csv")) == ["paid", "y"]


def test_unnamed_first_column_is_the_id(dslr):
    generate_table().set_index(np.arange(300) + 50).to_csv("data.csv")
    assert dslr.run_json("train", "data.csv", "--target", "y")["left_out"] == {
        "Index": "identifier"
    }
    assert dslr.predict_table("data.csv")["Index"][0] == "50"


def test_long_numeric_ids_keep_their_digits(dslr):
    ids = [str(10**18 + index) for index in range(300)]
    assert dslr.train(generate_table().assign(id=ids))["left_out"] == {"id": "identifier"}
    assert dslr.predict_table("data.csv")["id"].tolist() == ids


def test_every_level_has_a_term_with_missing_last(dslr):
    table = generate_table().assign(code=np.resize([10, 2, 1], 300))
    table.loc[:9, "kind"] = ["", "?"] * 5
    dslr.train(table, "--features", "kind,code", "--categorical", "code")
    assert list(read_weights_document()["models"][0]["weights"]) == [
        "kind=blue",
        "kind=green",
        "kind=red",
        "kind=(missing)",
        "code=1",
        "code=2",
        "code=10",
    ]


def test_rare_spelling_variants_are_merged_and_frequent_ones_are_not(dslr):
    table = generate_table().assign(gene=["AA"] * 240 + ["Aa"] * 55 + ["aa"] * 5)
    dslr.train(table)
    expected = read_weights_document()
    table.loc[0, "y"], table.loc[1, "kind"] = table["y"][0].upper(), table["kind"][1] + "."
    stderr = dslr("train", write_csv(table), "--target", "y").err
    assert read_weights_document() == expected | {"variants": {"kind": [table["kind"][1]]}}
    assert "read 'K" in stderr
    assert ".' as '" in stderr
    assert expected["features"][-1]["levels"] == ["AA", "Aa", "aa"]


def test_unknown_level_gets_the_mean_training_log_odds(dslr):
    table = generate_table()
    dslr.train(table, "--features", "kind")
    mean_log_odds = np.diff(np.log(dslr.predict_probabilities("data.csv"))).mean()
    path = write_csv("kind / purple", "new.csv")
    assert np.diff(np.log(dslr.predict_probabilities(path))).item() == pytest.approx(mean_log_odds)
    assert "'purple' never seen" in dslr("predict", path).err


@pytest.mark.parametrize(
    "option", ["--target", "--features", "--drop", "--categorical", "--id", "--weight", "--date"]
)
def test_misspelled_column_name_gets_a_suggestion(dslr, option):
    assert "did you mean 'kind'?" in dslr.run_failing(
        "train", write_csv(generate_table()), "--target", "y", option, "kynd"
    )


def test_target_leakage_is_reported(dslr):
    table = generate_table()
    assert dslr("train", write_csv(table), "--target", "y").err == ""
    table = table.assign(
        copy=table["y"].str.upper(), score=(table["y"] == "k1") + np.arange(300) / 400
    )
    warnings = dslr("train", write_csv(table), "--target", "y").err.splitlines()
    assert [warning.split("'")[1] for warning in warnings if "leak" in warning] == ["copy", "score"]
    assert "is the target" in dslr.run_failing(
        "train", "data.csv", "--target", "y", "--features", "a,y"
    )


def test_class_feature_level_and_term_limits_are_enforced(dslr):
    path = write_csv(
        pd.DataFrame(
            {
                "x": np.arange(2100) / 7,
                "name": [f"n{index}x" for index in range(2100)],
                "y": [0, 1] * 1050,
            }
        )
    )
    assert "probably a measurement" in dslr.run_failing("train", path, "--target", "x")
    wide_table = (
        pd.DataFrame(np.random.default_rng(0).random((4, 2001)))
        .add_prefix("x")
        .assign(y=[0, 1] * 2)
    )
    assert "limit is 2,000" in dslr.run_failing("train", write_csv(wide_table), "--target", "y")
    assert "limit is 2,000" in dslr.run_failing("scatter_plot", "data.csv", "--target", "y")
    long_table = pd.DataFrame(
        {"name": [f"n{index}x" for index in range(20_002)], "y": [0, 1] * 10_001}
    )
    assert "limit is 20,000" in dslr.run_failing(
        "train", write_csv(long_table), "--target", "y", "--features", "name"
    )
    assert "limit is 4,000" in dslr.run_failing(
        "train", write_csv(long_table[:4002]), "--target", "y", "--features", "name", "--l2", 0
    )
