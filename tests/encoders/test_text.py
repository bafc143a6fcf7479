"""Free text and lists as features."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

import lib
from lib.schema.documents import TokenizedColumn, Tokenizer
from lib.table.categorical import CategoricalArray


def generate_reviews(row_count=600, seed=0):
    """Return reviews whose label depends on `good` or `awful`, inverted by a preceding `not`."""
    rng = np.random.default_rng(seed)
    signals = rng.choice(["good", "not good", "awful", "not awful"], row_count)
    fillers = rng.choice([f"w{number}" for number in range(80)], (row_count, 5))
    text = [
        f"{' '.join(row_fillers[:3])}, {token}. {' '.join(row_fillers[3:])}"
        for row_fillers, token in zip(fillers, signals, strict=True)
    ]
    is_positive = np.isin(signals, ["good", "not awful"]) ^ (rng.random(row_count) < 0.1)
    return pd.DataFrame({"review": text, "y": np.where(is_positive, "yes", "no")})


def test_text_fit_matches_sklearn_on_weighted_tf_idf(dslr):
    table = generate_reviews()
    dslr.train(table, "--text", "review", "-C", 5)
    vectorizer = TfidfVectorizer(binary=True, min_df=2, ngram_range=(1, 2), norm=None).fit(
        table["review"]
    )
    ngram_weights = [0.5 if " " in token else 1 for token in vectorizer.get_feature_names_out()]

    naive_bayes = MultinomialNB().fit(vectorizer.transform(table["review"]) > 0, table["y"])
    log_count_ratios = np.ptp(naive_bayes.feature_log_prob_, axis=0)

    def build_features(reviews_table):
        return normalize(
            vectorizer.transform(reviews_table["review"]).toarray()
            * ngram_weights
            * np.sqrt(log_count_ratios + 0.1)
        )

    assert set(read_weights_document()["features"][0]["emphases"]) == set(vectorizer.vocabulary_)
    model = LogisticRegression(alpha=0.2, solver="newton-cg", tol=1e-12).fit(
        build_features(table), table["y"]
    )
    new_table = generate_reviews(50, seed=1).assign(x=1)
    new_table.loc[:1, "review"] = "", "nothing known"
    assert dslr.predict_probabilities(write_csv(new_table)) == pytest.approx(
        model.predict_proba(build_features(new_table)), abs=1e-5
    )


@pytest.mark.parametrize(
    ("has_other_features", "options", "is_used"),
    [
        (False, [], True),
        (True, [], False),
        (True, ["--flexible"], True),
        (True, ["--features", "a,review"], True),
        (True, ["--text", "review", "--optimizer", "minibatch"], True),
        (True, ["--flexible", "--drop", "review"], False),
    ],
)
def test_text_column_use_depends_on_other_features_and_options(
    dslr, has_other_features, options, is_used
):
    table = (
        generate_reviews(1500).assign(a=generate_table(1500)["a"])
        if has_other_features
        else generate_reviews(1500)
    )
    report = dslr.train(table, "--holdout", 0.25, *options)
    assert ("review" in report["features"], report["holdout"]["accuracy"] > 0.75) == (
        is_used,
        is_used,
    )
    has_hint = "--text review" in dslr("train", "data.csv", "--target", "y", *options).out
    assert has_hint == (has_other_features and not options)


def test_name_and_id_columns_are_excluded(dslr):
    person_names = [f"Name{row}, Mr. Given{row % 40} Middle" for row in range(300)]
    codes = [f"AB-{row * 7919}" for row in range(300)]
    report = dslr.train(generate_table().assign(who=person_names, ticket=codes), "--flexible")
    assert {"who", "ticket"} <= set(report["left_out"])


def test_vocabulary_is_bounded_and_excludes_single_row_and_holdout_tokens(dslr, monkeypatch):
    table = generate_reviews().assign(day=pd.date_range("2020-01-01", periods=600))
    table.loc[0, "review"] += " secret secret"
    table.loc[550:, "review"] += " later"
    dslr.train(table, "--date", "day", "--holdout", "60d")
    assert not any(token in json.dumps(read_weights_document()) for token in ("secret", "later"))
    monkeypatch.setattr("lib.training.text_penalty.MAX_VOCABULARY_SIZE", 40)
    dslr.train(table.drop(columns="day"))
    assert len(read_weights_document()["features"][0]["emphases"]) == 40


def test_learned_text_penalty_is_larger_for_noise(dslr):
    table = generate_reviews()
    signal_penalty = dslr.train(table)["learned_l2"]["review"]
    noise_penalty = dslr.train(table.assign(y=generate_reviews(seed=5)["y"]))["learned_l2"][
        "review"
    ]
    assert signal_penalty < 1 <= noise_penalty


def test_list_column_is_tokenized_into_items(dslr):
    rng = np.random.default_rng(0)
    ingredients = [
        "Rice",
        "sea salt",
        "smoked ham",
        "olive oil",
        "egg",
        *(f"herb {n}" for n in range(30)),
    ]
    lists = [", ".join(rng.choice(ingredients, 8, replace=False)) for _ in range(300)]
    has_ham = ["ham" in cell for cell in lists]
    result = dslr("train", write_csv(pd.DataFrame({"items": lists, "y": has_ham})), "--target", "y")
    assert set(read_weights_document()["features"][0]["emphases"]) == set(
        map(str.lower, ingredients)
    )
    assert "'smoked ham' in 'items' identifies class" in result.err


@pytest.mark.parametrize(
    ("cell", "expected_tokens"),
    [
        ("Don’t BUY: 'cheap' $5!", ["don't", "buy", "cheap", "$", "5", "!"]),
        ("Очень хорошо, СПАСИБО.", ["очень", "хорошо", "спасибо"]),
        ("बहुत अच्छी किताब।", ["बहुत", "अच्छी", "किताब"]),
        ("", []),
    ],
)
def test_tokenizer_splits_space_delimited_scripts(cell, expected_tokens):
    documents = TokenizedColumn.from_text(
        CategoricalArray.from_cells(["other words", cell]), Tokenizer(is_list=False)
    ).take(np.array([1]))
    assert [documents.tokens[code] for code in documents.codes] == expected_tokens


@pytest.mark.parametrize("options", [[], ["--flexible"]])
def test_summary_and_reasons_report_top_tokens(dslr, options):
    (top_tokens,) = dslr.train(generate_reviews(), "--summary", "--plot", "a.png", *options)[
        "summary"
    ]["words"]
    assert (top_tokens["for"][0], top_tokens["against"][0]) == ("not awful", "not good")
    new_path = write_csv("review / w1 not good w2", "new.csv")
    assert dslr.predict_table(new_path, "--reasons", 1)["Reason 1"][0].startswith(
        "review has 'not good'"
    )
    assert "'not good'" in dslr("predict", new_path, "--explain", 0).out
    assert "cannot split 'review'" in dslr.run_failing("predict", "weights.json", "--sql", "t")
    assert np.allclose(
        lib.load("weights.json").predict_proba(new_path), dslr.predict_probabilities(new_path)
    )


def test_log_loss_on_reference_reviews_is_below_limit(dslr, reference):
    for options in (["--text", "sentence"], ["--flexible"]):
        path = reference / "everyday/reviews.csv"
        report = dslr.run_json("train", path, "--target", "liked", "--cv", 5, *options)
        assert report["cv"]["log_loss"] < 0.413
