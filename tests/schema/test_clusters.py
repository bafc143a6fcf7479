"""Cluster detection, and its effect on validation, term selection and confidence intervals."""

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_metadata, write_csv


def generate_visits(seed, patient_count=150, visits_per_patient=10):
    """Return repeated measures where y depends only on `a` and a per-patient random intercept."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(patient_count, 4)).round(2), columns=list("abcd"))
    table["z"] = table["a"] + 2 * rng.normal(size=patient_count)
    table = (
        table.loc[table.index.repeat(visits_per_patient)].rename_axis("patient_id").reset_index()
    )
    return table.assign(y=table.pop("z") + rng.logistic(size=len(table)) > 0)


@pytest.mark.parametrize("seed", range(4))
def test_repeated_measures_give_no_spurious_interaction_or_nonlinearity(dslr, seed):
    linear = dslr.train(generate_visits(seed), "--cv", 5)
    flexible = dslr.train(generate_visits(seed), "--cv", 5, "--flexible")
    assert linear["curved"] == []
    assert {term["kind"] for term in flexible["terms"]} == {"curve"}
    assert flexible["cv"]["log_loss"] < 1.02 * linear["cv"]["log_loss"]


@pytest.mark.parametrize("has_index", [False, True])
def test_duplicating_rows_five_times_preserves_test_loss(dslr, has_index):
    table = generate_table(2300)
    test_path = write_csv(table[300:], "new.csv")

    def compute_test_loss(rows):
        dslr.train(rows.assign(Index=range(len(rows))) if has_index else rows, "--flexible")
        probabilities = dslr.predict_probabilities(test_path)
        return -np.log(
            np.where(table["y"][300:] == "k1", probabilities[:, 1], probabilities[:, 0])
        ).mean()

    assert compute_test_loss(pd.concat([table[:300]] * 5)) == pytest.approx(
        compute_test_loss(table[:300]), rel=0.02
    )


@pytest.mark.parametrize("seed", range(10))
def test_coincidentally_equal_rows_are_not_clustered(dslr, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(4, size=(1000, 4)), columns=list("abcd"))
    # Dependent columns make equal rows far more frequent than expected under independence.
    for index in range(seed):
        table[f"e{index}"] = table["a"] * 2
    table["y"] = table["a"] + rng.logistic(size=1000) > 2
    assert read_metadata(table, cv=5).groups is None
    assert set(np.bincount(read_metadata(pd.concat([table] * 3), cv=5).groups)) == {3}


def test_balanced_design_is_not_treated_as_duplicate_rows(dslr):
    table = pd.DataFrame([(a, b) for a in range(6) for b in range(6)] * 4, columns=["a", "b"])
    assert read_metadata(table.assign(y=table["a"] > table["b"]), cv=5).groups is None


@pytest.mark.parametrize(
    ("name", "id_format", "subject_count"),
    [("patient", "P{}", 100), ("Subject", "{}", 30), ("participant", "s{}", 12), ("id", "{}", 16)],
)
def test_repeated_subject_ids_define_clusters(dslr, name, id_format, subject_count):
    table = generate_table().assign(
        **{name: [id_format.format(index % subject_count) for index in range(300)]}
    )
    assert read_metadata(table, cv=5).groups.max() + 1 == subject_count
    assert read_metadata(table, cv=5, drop=name).groups is None
    assert read_metadata(table, cv=5, independent=True).groups is None


def test_id_with_one_dominant_value_defines_no_clusters(dslr):
    referrer_ids = np.where(np.arange(300) % 10, 0, np.arange(300) // 11)
    assert read_metadata(generate_table().assign(referrer_id=referrer_ids), cv=5).groups is None


def test_dropped_id_is_omitted_from_predictions(dslr):
    dslr.train(generate_table().assign(customer_id=np.arange(300) + 7), "--drop", "customer_id")
    assert list(dslr.predict_table("data.csv")) == ["Index", "y"]


@pytest.mark.parametrize("options", [["--cv", 5], ["--holdout", 0.3, "--tune"]])
def test_dominant_categorical_feature_is_also_scored_on_unknown_levels(dslr, options):
    table = generate_visits(0)
    table = pd.DataFrame({"who": "n" + table["patient_id"].astype(str), "y": table["y"]})
    report = dslr.train(table, *options)
    assert report["new_levels"]["accuracy"] < 0.6 < 0.7 < report[options[0][2:]]["accuracy"]
    assert "new_levels" not in dslr.train(generate_table().assign(who=table["who"]), *options)


def test_evaluate_widens_confidence_intervals_for_clusters(dslr):
    dslr.train(generate_visits(0))
    dslr("predict", "data.csv", "--proba")

    def compute_interval_widths(*options):
        report = dslr.run_json("evaluate", "predictions.csv", "data.csv", *options)
        return np.ptp([report["accuracy_interval"], report["auc_interval"]], axis=1)

    assert (compute_interval_widths() > 1.7 * compute_interval_widths("--independent")).all()
    assert (compute_interval_widths("--group", "patient_id") == compute_interval_widths()).all()


@pytest.mark.parametrize(("household_count", "expected_cluster_count"), [(30, 30), (5, 150)])
def test_coarser_id_merges_clusters_only_if_they_remain_small(
    dslr, household_count, expected_cluster_count
):
    patient_ids = np.arange(300) // 2
    household_ids = np.where(
        patient_ids < 125,
        patient_ids % household_count,
        patient_ids - 125 + household_count * (household_count < 9),
    )
    table = generate_table().assign(patient_id=patient_ids, household_id=household_ids)
    assert read_metadata(table, cv=5).groups.max() + 1 == expected_cluster_count
