"""Tokens of unspaced scripts, emoticons and multi-select answers, and redaction of private text."""

import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import read_weights_document, write_csv
from statsmodels.api import Logit

import lib
from lib.schema.documents import TokenizedColumn, Tokenizer
from lib.table.categorical import CategoricalArray


def tokenize_cell(cell, **options):
    documents = TokenizedColumn.from_text(
        CategoricalArray.from_cells([cell]), Tokenizer(**{"is_list": False} | options)
    )
    return [documents.tokens[code] for code in documents.codes]


def read_report_text(html):
    """Return `html` with the source of its embedded figures."""
    figures = re.findall(r"base64,([^\"]+)", html)
    return html + "".join(base64.b64decode(figure).decode() for figure in figures)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("fine :-))) bad :( <3 ;D", ["fine", ":)", "bad", ":(", "<3", ";d"]),
        (
            "see http://x.org note:(this) 10:30",
            ["see", "http", "x", "org", "note", "this", "10", "30"],
        ),
        ("call 312–555–0166", ["call", "<number>"]),
        ("很好ok", ["很", "好", "ok"]),
        ("mail Jo.Doe+x@mail.example.org.", ["mail", "<email>"]),
        ("ring +1 (555) 010-2233 in 2024", ["ring", "<number>", "in", "2024"]),
    ],
)
def test_tokenizer_splits_prose(cell, expected):
    assert tokenize_cell(cell) == expected


def test_tokenizer_redacts_list_items():
    assert tokenize_cell("jo@example.org; sea salt", is_list=True) == ["<email>", "sea salt"]


def test_tokenizer_version_1_keeps_legacy_tokens():
    assert tokenize_cell("很好 :) jo@x.org 00000000123", version=1) == [
        "很好",
        "jo",
        "x",
        "org",
        "00000000123",
    ]


@pytest.mark.parametrize(
    ("fillers", "signals", "separator"),
    [
        (["我们", "味道", "送餐", "米饭", "这家"], ["吃难", "难吃"], ""),
        (["อาหาร", "ร้าน", "วันนี้", "ที่นี่"], ["แย่", "ดีมาก"], ""),
        (["it", "was", "here", "the", "parcel"], [":(", ":-)"], " "),
    ],
    ids=["chinese", "thai", "emoticons"],
)
def test_text_signal_is_learned_by_default(dslr, fillers, signals, separator):
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 2
    cells = [
        separator.join([*rng.choice(fillers, 4), signals[label], *rng.choice(fillers, 2)])
        for label in labels
    ]
    assert dslr.train(pd.DataFrame({"review": cells, "y": labels}), "--cv", 3)["cv"]["auc"] > 0.95


def test_multi_select_column_is_expanded_into_item_indicators(dslr):
    rng = np.random.default_rng(0)
    options = np.array([f"I use tool {letter}" for letter in "abcdefgh"])
    is_checked = rng.random((900, 8)) < 0.4
    labels = 2 * is_checked[:, 0] - 2 * is_checked[:, 1] + rng.logistic(size=900) > 0
    table = pd.DataFrame({"tools": ["; ".join(options[row]) for row in is_checked], "y": labels})
    auc = dslr.train(table, "--cv", 5)["cv"]["auc"]
    assert read_weights_document()["multi_selects"][0]["items"] == [
        option.lower() for option in options
    ]
    assert "'other' ignored" in dslr("predict", write_csv("tools / other", "new.csv")).err
    renamed_path = write_csv(
        table.assign(tools=table["tools"].str.replace("use", "like")), "new.csv"
    )
    assert "none of its training levels" in dslr.run_failing("predict", renamed_path)
    assert "--categorical tools" in dslr.run_failing("predict", "weights.json", "--sql", "answers")

    coefficients = dslr.train(table, "--l2", 0, "--summary")["summary"]["classes"]["True"]
    reference_fit = Logit(labels, np.column_stack([np.ones(900), is_checked])).fit(disp=0)
    assert [row["coefficient"] for row in coefficients] == pytest.approx(
        reference_fit.params, abs=1e-5
    )
    assert auc > dslr.train(table, "--cv", 5, "--categorical", "tools")["cv"]["auc"] + 0.03
    assert read_weights_document()["features"][0]["role"] == "category"


def test_fixed_length_combinations_remain_categorical(dslr):
    cells = [f"color{index % 5}, size{index % 7}" for index in range(350)]
    dslr.train(pd.DataFrame({"variant": cells, "y": np.arange(350) % 2}))
    assert read_weights_document()["features"][0]["role"] == "category"


@pytest.mark.parametrize("options", [[], ["--flexible"]])
def test_tokens_require_two_clusters_to_be_saved_and_five_to_be_reported(dslr, options):
    rng = np.random.default_rng(0)
    customer_ids = np.arange(400) // 4
    notes = [" ".join(rng.choice(["late", "bill", "call", "plan"], 3)) for _ in customer_ids]
    table = pd.DataFrame({"customer_id": customer_ids, "note": notes, "y": rng.random(400) < 0.3})
    for token, first_id, last_id in [("oneuser", 0, 0), ("fourusers", 1, 4), ("fiveusers", 5, 9)]:
        is_user = table["customer_id"].between(first_id, last_id)
        table.loc[is_user, ["note", "y"]] = f"{token} 00000000123 secretname@example.org", True
    arguments = ["--target", "y", "--text", "note", "--summary", "--report", "report.html"]
    summary = dslr("train", write_csv(table), *arguments, *options).out

    weights = Path("weights.json").read_text("utf-8")
    assert "fourusers" in weights
    assert not re.search("oneuser|00000000123|secretname", weights)
    reports = Path("report.html").read_text("utf-8"), lib.load("weights.json").to_html()
    for output in (summary, *map(read_report_text, reports)):
        assert "fiveusers" in output
        assert not re.search("oneuser|fourusers|00000000123|secretname", output)
