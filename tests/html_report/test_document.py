"""Tests of the HTML report's structure, content, escaping and redaction."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from conftest import DATASETS, FIXTURES, MATCHES, TRAIN, generate_table, write_csv
from html_parsing import ParsedReport, train_with_report
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import lib

SECTIONS = ["Scores and calibration", "Effects", "Columns", "Method"]
GAME_OPTIONS = ["--date", "date", "--teams", "home,away", "--scores", "home_goals,away_goals"]
pytestmark = pytest.mark.filterwarnings("ignore::lib.DslrWarning")


def assert_self_contained(page):
    assert len(page.markup.encode()) < 2_000_000
    allowed_tags = (
        "html head meta title style body article section div h1 h2 h3 p ul li strong small "
    )
    allowed_tags += "span table thead tbody tr th td figure figcaption img pre code"
    assert {tag for tag, _ in page.tags} <= set(allowed_tags.split())
    for _, attributes in page.tags:
        assert not [name for name in attributes if name.startswith("on") or name == "href"]
        assert attributes.get("src", "data:").startswith("data:")
    assert not re.search(r"url\(|@import", page.markup.split("<article")[0])
    assert not re.search(r"\b(nan|None)\b", page.all_text)


def add_review_column(table):
    phrases = np.where(table.y == "k1", "a very good thing", "a rather poor thing")
    noise = [f"item{index} and more{index % 50}" for index in range(len(table))]
    return table.assign(review=[f"{a} {b}" for a, b in zip(phrases, noise, strict=True)])


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (generate_table(), ""),
        (generate_table(), "--l2 0 --missing indicator --effects --interact a,kind --cv 3"),
        (generate_table(), "--firth --missing drop --holdout 0.3 --cost 3:1 --positive k1"),
        (generate_table(), "--l1 30 --cv 3 --holdout 0.2"),
        (generate_table(), "--l1 3000"),
        (generate_table(), "--optimizer sgd --epochs 2 --derive d=a*b --drop b"),
        (generate_table(), "--increasing a --tune --holdout 0.2"),
        (generate_table(), "--features kind"),
        (generate_table(classes=3), "--cv 3"),
        (generate_table(classes=3), "--l2 0 --missing mean --effects"),
        (generate_table(classes=3), "--multiclass one-vs-all"),
        (generate_table(classes=3), "--multiclass ordinal --order y=k0,k1,k2 --cv 3"),
        (generate_table(classes=3), "--flexible --holdout 0.2"),
        (generate_table().assign(n=3), "--count n --cv 3"),
        (generate_table().assign(n=np.arange(300) % 7 + 0.5), "--weight n --l2 0 --missing drop"),
        (generate_table().assign(n=np.arange(300) // 5), "--group n --l2 0 --missing drop --cv 3"),
        (add_review_column(generate_table()), "--text review --cv 3"),
        (add_review_column(generate_table()), "--features review"),
        (add_review_column(generate_table()), "--flexible"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_report_is_self_contained_for_every_model_type_and_its_weights_file(dslr, table, options):
    page, _ = train_with_report(dslr, table, *options.split())
    assert [heading for heading in page.headings if heading in SECTIONS] == SECTIONS
    assert set(table) <= set(page.find_table("Column", "Role"))
    assert page.figure_texts
    assert_self_contained(page)
    loaded_page = ParsedReport(lib.load("weights.json").to_html())
    assert loaded_page.summary.startswith("This page shows no test on unseen rows.")
    assert_self_contained(loaded_page)


@pytest.mark.parametrize("name", sorted(p.name for p in FIXTURES.glob("v*.json")))
def test_report_renders_for_every_released_weights_file(name):
    page = ParsedReport(lib.load(FIXTURES / name).to_html())
    assert page.figure_texts
    assert_self_contained(page)


@pytest.mark.parametrize("metadata", [{}, {"terms": 3}, {"terms": [{"term": "x"}], "rows": "many"}])
@pytest.mark.parametrize("name", ["v2_flexible.json", "v2_binary.json"])
def test_report_renders_despite_invalid_training_metadata(tmp_path, name, metadata):
    document = json.loads((FIXTURES / name).read_text(encoding="utf-8"))
    (tmp_path / "w.json").write_text(json.dumps(document | {"training": metadata}))
    assert "Columns" in ParsedReport(lib.load(tmp_path / "w.json").to_html()).headings


def test_hogwarts_report_starts_with_the_no_validation_alert(dslr):
    dslr("train", TRAIN, "--report", "page.html")
    page = ParsedReport(Path("page.html").read_text(encoding="utf-8"))
    assert page.summary.startswith("This model has not been tested on unseen rows.")
    assert "%" not in page.summary.split("Most important features.")[0]
    assert "generated data, not 42's file" in page.all_text
    columns = page.find_table("Column", "Role")
    assert columns["Arithmancy"]["Reason"] == "Its distribution is similar in all classes."
    assert columns["Index"]["Role"] == "Excluded"
    assert len(page.figure_texts) == 4


def test_ratings_report_lists_teams_and_column_roles(dslr):
    results = DATASETS / "results.csv"
    dslr("train", results, *GAME_OPTIONS, "--target", "result", "--cv", 2, "--report", "page.html")
    page = ParsedReport(Path("page.html").read_text(encoding="utf-8"))
    top_team = lib.load("weights.json").ratings().query("active").index[0]
    assert next(iter(page.find_table("Team", "Games"))) == top_team
    roles = {name: row["Role"] for name, row in page.find_table("Column", "Role").items()}
    assert (roles["home"], roles["home_goals"], roles["date"]) == ("Team", "Score", "Date")
    assert "In 2 time-series folds" in page.summary
    assert "each one's probability of winning, and that of a draw" in page.summary


def test_summary_does_not_mention_winning_if_the_target_is_not_the_result(dslr):
    games = pd.read_csv(DATASETS / "results.csv")
    games["y"] = np.where(games.home_goals + games.away_goals > 2, "over", "under")
    summary = train_with_report(dslr, games, *GAME_OPTIONS)[0].summary
    assert "the probability that “y” is “under” rather than “over”" in summary
    assert "winning" not in summary


def test_reported_scores_match_the_holdout_predictions(dslr):
    page, _ = train_with_report(
        dslr, generate_table(1000), "--holdout", 0.3, "--predictions", "held.csv"
    )
    holdout = pd.read_csv("held.csv")
    y_pred, y_true = holdout["y"], holdout.iloc[:, -1]
    accuracy, auc = (y_pred == y_true).mean(), roc_auc_score(y_true, holdout["P(k1)"])
    assert (
        f"On 300 rows that it was not trained on, its accuracy was {accuracy:.1%}" in page.summary
    )
    assert f"ranked the first higher {auc:.1%} of the time" in page.summary
    assert page.find_table("Score")["ROC AUC"]["Model (95% interval)"].startswith(f"{auc:.3f} (")
    assert page.find_table("Class", "Recall")["k0"] == {
        "Class": "k0",
        "Rows": str((y_true == "k0").sum()),
        "Recall": f"{recall_score(y_true, y_pred, pos_label='k0'):.1%}",
        "Precision": f"{precision_score(y_true, y_pred, pos_label='k0'):.1%}",
    }


def test_reported_odds_ratios_match_statsmodels(dslr):
    table = generate_table(800).dropna()
    page, _ = train_with_report(dslr, table, "--l2", 0)
    reference_fit = smf.logit("e ~ a + b + c + kind", table.assign(e=(table.y == "k1") * 1)).fit(
        disp=0
    )
    odds_ratios = page.find_table("Term", "p")
    for name, term, unit in (("b (per 100)", "b", 100), ("red", "kind[T.red]", 1)):
        ratio, low, high = np.exp(
            unit * np.array([reference_fit.params[term], *reference_fit.conf_int().loc[term]])
        )
        assert (
            odds_ratios[name]["Odds ratio (95% interval)"]
            == f"{ratio:.2f} ({low:.2f} to {high:.2f})"
        )
    assert odds_ratios["red"]["Events"] == str(len(table.query("kind == 'red' and y == 'k1'")))
    assert "regularization shrinks" not in page.all_text
    assert "regularization shrinks" in train_with_report(dslr, table)[0].all_text


@pytest.mark.parametrize("options", ["", "--l2 0 --firth", "--flexible", "--interact a,kind"])
def test_report_redacts_potentially_identifying_values(dslr, options):
    table = (
        generate_table(400).fillna(0).assign(email=[f"secret{n}@example.org" for n in range(400)])
    )
    table.loc[::40, "kind"] = [f"secret{n}" for n in range(10)]  # The reference level is rare.
    table.loc[[3, 7], "kind"] = "A secret"
    table.loc[9, "kind"] = "RED"
    table.loc[[11, 12, 13, 14], "a"] = -98765
    page, _ = train_with_report(
        dslr, table, "--holdout", 0.5, *options.removeprefix("--l2 0").split()
    )
    assert not re.findall(".*(?:secret|RED|98765).*", page.all_text)
    assert "holdout: column 'kind': some values were never seen in training" in page.all_text
    assert "column 'a': outliers count as missing" in page.all_text


@pytest.mark.parametrize("options", ["--cv 3", "--flexible"])
@pytest.mark.parametrize(
    "user_text", ["<script>x</script>", '"><img src=x>', "&amp; </style>", "$a$ 漢字", "{0} %s"]
)
def test_report_escapes_user_supplied_text(dslr, user_text, options):
    table = generate_table(classes=3).replace({"red": f"{user_text}r", "k1": f"{user_text}k"})
    table = table.rename(columns={"a": f"{user_text}a", "y": user_text}).assign(
        **{f"{user_text}z": 1}
    )
    dslr(
        "train", write_csv(table), "--target", user_text, "--report", "page.html", *options.split()
    )
    page = ParsedReport(Path("page.html").read_text(encoding="utf-8"))
    assert_self_contained(page)
    assert page.blocks[0] == f"A model of {user_text}"
    assert {user_text, f"{user_text}a", f"{user_text}z"} <= set(page.find_table("Column", "Role"))
    assert f"{user_text}k" in page.summary
    assert any(f"{user_text}a" in " ".join(texts) for texts in page.figure_texts)


def test_figures_escape_characters_that_are_invalid_in_xml(dslr):
    page, _ = train_with_report(dslr, generate_table().rename(columns={"a": "a\x1b\u202e\uffffz"}))
    assert any(r"a\x1b\u202e\uffffz" in " ".join(texts) for texts in page.figure_texts)


@pytest.mark.parametrize("class_count", [2, 30])
def test_report_of_large_model_is_bounded_and_states_its_truncation(dslr, class_count):
    rng = np.random.default_rng(0)
    names = [f"{'long name ' * 30}{n}" for n in range(300 if class_count == 2 else 130)]
    table = pd.DataFrame(rng.normal(size=(900, len(names))).round(2), columns=names)
    table = table.assign(
        shop=[f"s{n % 45}" for n in range(900)], y=rng.integers(0, class_count, 900)
    )
    page, _ = train_with_report(dslr, table)
    assert_self_contained(page)
    assert re.search(r"The table omits [\d,]+ of", page.all_text)
    assert ("the first 12 of 29 classes" in page.all_text) == (class_count == 30)


def test_reported_command_redacts_the_home_directory(dslr, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_csv(generate_table(), "my data.csv")
    dslr("train", tmp_path / "my data.csv", "--target", "y", "--report", "p.html")
    page = ParsedReport(Path("p.html").read_text(encoding="utf-8"))
    assert page.blocks[-1].endswith("'~/my data.csv' --target y --report p.html")
    assert str(tmp_path) not in page.markup


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--report other.csv data.csv", "a file ending in .html"),
        ("data.csv --report -", "a file ending in .html"),
        ("data.csv --report nowhere/p.html", "its directory does not exist"),
        ("data.html --report data.html", "also uses that file"),
    ],
)
def test_invalid_report_path_is_rejected_before_training(dslr, arguments, message):
    names = [write_csv(generate_table(), name) for name in ("data.csv", "other.csv", "data.html")]
    assert message in dslr.run_failing("train", *arguments.split(), "--target", "y")
    assert len({Path(name).read_bytes() for name in names}) == 1
    assert not Path("weights.json").exists()


def test_python_api_and_cli_render_the_same_report(dslr):
    dslr("train", MATCHES, "--target", "winner", "--cv", 3, "--report", "command.html")
    model = lib.fit(str(MATCHES), target="winner", cv=3, report="option.html")
    assert model.to_html("method.html") is None
    command, option, method = (
        Path(f"{name}.html").read_text(encoding="utf-8") for name in ("command", "option", "method")
    )
    assert option == method == model.to_html()
    assert ParsedReport(command).tables == ParsedReport(method).tables
    assert ParsedReport(command).figure_texts == ParsedReport(method).figure_texts
    assert ParsedReport(method).blocks[-1].endswith("target='winner', cv=3, report='option.html')")
    with pytest.raises(lib.DslrError, match=r"ending in \.html"):
        model.to_html("page.pdf")


def test_notebook_fragment_has_the_report_content_and_scoped_css():
    model = lib.fit(generate_table(), target="y")
    fragment = model._repr_html_()
    assert ParsedReport(fragment).blocks == ParsedReport(model.to_html()).blocks
    assert "<body" not in fragment
    style = re.sub(r"/\*.*?\*/|@media[^{]*\{", "", fragment.split("</style>")[0][len("<style>") :])
    selectors = [
        selector for rule in re.findall(r"([^{}]+)\{", style) for selector in rule.split(",")
    ]
    assert len(selectors) > 20
    assert all(selector.strip().startswith(".dslr") for selector in selectors)


@pytest.mark.parametrize("flexible", [False, True])
def test_pickle_preserves_the_report_and_its_size_is_independent_of_row_count(flexible):
    sizes = []
    for row_count in (2000, 20_000):
        table = generate_table(row_count).assign(a=lambda t: t.a.round()).drop(columns=["b", "c"])
        model = lib.fit(table, target="y", cv=2, cost=(2, 1), positive="k1", flexible=flexible)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 1.2 * sizes[0]
    assert pickle.loads(pickle.dumps(model)).to_html() == model.to_html()


def test_classifier_report_shows_the_constructor_and_fit_call():
    table = generate_table()
    model = lib.Classifier(C=0.5).fit(table.drop(columns="y"), table.y).model_
    assert ParsedReport(model.to_html()).blocks[-1] == "dslr.Classifier(C=0.5).fit(X, y)"
