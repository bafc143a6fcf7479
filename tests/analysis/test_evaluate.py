"""The evaluate command: row matching, label normalization, metrics and input validation."""

import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, TRUTH, WEIGHTS, write_csv


def write_inputs(predictions, truth):
    return write_csv(predictions, "predicted.csv"), write_csv(truth, "truth.csv")


def test_evaluate_joins_rows_by_id(dslr):
    paths = write_inputs("id,y / 1,a / 2,a / 3,b / 4,b", "x;Y;ID / 9;b;4 / 9;b;3 / 9;b;2 / 9;a;1")
    report = dslr.run_json("evaluate", *paths)
    assert (report["rows"], report["accuracy"], report["confusion"]) == (4, 0.75, [[1, 0], [1, 2]])
    assert report["per_class"]["b"] == pytest.approx(
        {"precision": 1, "recall": 2 / 3, "f1": 0.8, "rows": 3}
    )
    assert report["baseline"]["accuracy"] == 0.75


def test_min_accuracy_sets_verdict_and_exit_code(dslr):
    paths = write_inputs("id,y / 1,a / 2,a / 3,b / 4,b", "id,y / 1,a / 2,b / 3,b / 4,b")
    assert "PASS" in dslr("evaluate", *paths, "--min-accuracy", 0.75).out
    result = dslr.run("evaluate", *paths, "--min-accuracy", 0.98)
    assert (result.code, result.out.splitlines()[-1]) == (
        1,
        "FAIL: accuracy 75.00% is below the 98% target",
    )


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ("id,y / 1,a", "predicted.csv, line 3: 1 id unmatched"),
        ("id,y / 1,a / 2,b / 3,b", "truth.csv, line 4: 1 id unmatched"),
        ("id,y / 1,a / 2,b / 2,a", "more than once"),
        ("id,z / 1,a / 2,b", "no column 'y'"),
        ("x,y / 1,a / 2,b", "no column 'id'"),
        ("id,y / 1, / 2,", "empty"),
        ("id,y / 1,c / 2,d", "no label here"),
    ],
)
def test_evaluate_rejects_mismatched_truth_file(dslr, truth, cause):
    assert cause in dslr.run_failing("evaluate", *write_inputs("id,y / 1,a / 2,b", truth))


def test_single_class_truth_has_brier_score_but_no_auc(dslr):
    report = dslr.run_json(
        "evaluate", *write_inputs("id,y,P(0),P(1) / 1,1,0.1,0.9 / 2,1,0.2,0.8", "id,y / 1,1 / 2,1")
    )
    assert (report["brier"], report["auc"]) == (pytest.approx(0.025), None)


def test_misclassifications_are_sorted_by_descending_probability(dslr):
    predictions = "id,y,P(a),P(b) / p,a,0.6,0.4 / q,b,0.01,0.99 / r,b,0.3,0.7 / s,a,0.9,0.1"
    result = dslr.run_json("evaluate", *write_inputs(predictions, "id,y / s, / r,b / q,a / p,b"))
    assert [(row["id"], row["probability"]) for row in result["mistakes"]] == [
        ("q", 0.99),
        ("p", 0.6),
    ]
    assert result["rows"] == 3


def test_evaluate_rejects_out_of_range_probabilities(dslr):
    assert "line 3" in dslr.run_failing(
        "evaluate", *write_inputs("id,y,P(a),P(b) / 1,a,0.6,0.4 / 2,b,2,3", "id,y / 1,a / 2,b")
    )


def test_evaluate_normalizes_truth_labels_unless_ambiguous(dslr):
    predictions = "Index,y / 0,AA / 1,AA / 2,AA / 3,b"
    assert (
        dslr.run_json("evaluate", *write_inputs(predictions, "y / AA. / AA. / AA. / B"))["accuracy"]
        == 1
    )
    assert (
        dslr.run_json("evaluate", *write_inputs(predictions, "y / AA / aa / aa / b"))["accuracy"]
        == 0.5
    )


def test_evaluate_detects_the_prediction_column(dslr):
    truth = "id,y / 1,a / 2,b"
    assert (
        dslr.run_json("evaluate", *write_inputs("note,y,id / x,a,1 / x,a,2", truth))["accuracy"]
        == 0.5
    )
    assert "expected an id and a predicted label" in dslr.run_failing(
        "evaluate", *write_inputs("id / 1 / 2", truth)
    )


def generate_imbalanced_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    return pd.DataFrame(
        {"x": x, "y": np.where(0.8 * x - 3 + rng.logistic(size=3000) > 0, "yes", "no")}
    )


def test_cost_sets_the_threshold_for_predict_and_evaluate(dslr):
    table = generate_imbalanced_table()
    report = dslr.train(table, "--cost", "10:1", "--cv", 3)
    assert report["threshold"] == pytest.approx(1 / 11)
    y_true, p = (table["y"] == "yes").to_numpy(), dslr.predict_probabilities("data.csv")[:, 1]
    y_pred = p >= 1 / 11
    assert (dslr.predict_table("data.csv")["y"] == "yes").tolist() == y_pred.tolist()
    dslr("predict", "data.csv", "--proba", "--threshold", 0.5)
    assert (pd.read_csv("predictions.csv")["y"] == "yes").sum() == (p >= 0.5).sum()
    evaluation = dslr.run_json("evaluate", "predictions.csv", "data.csv", "--cost", "10:1")
    expected = (
        (10 * (y_true & ~y_pred) + (y_pred & ~y_true)).mean(),
        (~y_true).mean(),
        10 * y_true.mean(),
    )
    assert [evaluation["cost"][key] for key in ("model", "always", "never")] == pytest.approx(
        expected
    )
    assert [report["cv"]["cost"][key] for key in ("model", "always", "never")] == pytest.approx(
        expected, rel=0.03
    )
    assert sum(calibration_bin["rows"] for calibration_bin in report["cv"]["calibration"]) == 3000
    assert len(evaluation["thresholds"]) > 4
    for row in evaluation["thresholds"]:
        is_above_threshold = p >= row["threshold"]
        assert (row["flagged"], row["precision"], row["recall"]) == pytest.approx(
            (
                is_above_threshold.sum(),
                y_true[is_above_threshold].mean(),
                is_above_threshold[y_true].mean(),
            )
        )
    assert "two classes" in dslr.run_failing("train", TRAIN, "--cost", "10:1")
    assert "FN:FP" in dslr.run_failing("train", TRAIN, "--cost", "10")


def test_imbalanced_report_lists_recall_first_and_null_model_accuracy(dslr):
    out = dslr("train", write_csv(generate_imbalanced_table()), "--target", "y").out
    assert out.index("Recall 0.0%") < out.index("Accuracy") < out.index("null model")
    dslr("predict", "data.csv")
    lines = dslr("evaluate", "predictions.csv", "data.csv", "--min-accuracy", 0.9).out.splitlines()
    assert "Recall 0.0%" in lines[0]
    assert "null model" in lines[-1]


@pytest.mark.parametrize("row", ["7,Yes", "7,yes.", "7.0,yes"])
def test_evaluate_normalizes_predicted_labels_and_ids(dslr, row):
    rows = [f"{index},{'yes' if index % 2 else 'no'}" for index in range(12)]
    truth = write_csv(" / ".join(["id,y", *rows]), "truth.csv")
    report = dslr.run_json(
        "evaluate", write_csv(" / ".join(["id,y", *rows[:7], row, *rows[8:]])), truth
    )
    assert (report["correct"], report["classes"]) == (12, ["no", "yes"])


def test_evaluate_keeps_classes_that_differ_only_in_case(dslr):
    truth = write_csv("id,y / 1,AA / 2,AA / 3,AA / 4,Aa / 5,Aa", "truth.csv")
    report = dslr.run_json("evaluate", write_csv("id,y / 1,AA / 2,AA / 3,AA / 4,AA / 5,Aa"), truth)
    assert report["confusion"] == [[3, 0], [1, 1]]


def test_evaluate_rejects_predictions_file_as_truth(dslr):
    dslr("predict", TEST, WEIGHTS)
    dslr("predict", TEST, WEIGHTS, "--proba", "-o", "probabilities.csv")
    for paths in ([TRUTH, "houses.csv"], [TRUTH, "probabilities.csv"], ["probabilities.csv"] * 2):
        assert "true labels second" in dslr.run_failing("evaluate", *paths)
