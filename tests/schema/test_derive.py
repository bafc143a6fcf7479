import numpy as np
import pytest
from conftest import generate_table, read_weights_document, write_csv
from scipy.special import logit

EXPRESSIONS = {
    "a + b*2 - c/4": lambda table: table.a + table.b * 2 - table.c / 4,
    "-a**2 + 1e-3": lambda table: -(table.a**2) + 1e-3,
    "log(b) + log1p(abs(a)) + sqrt(b)": lambda table: (
        np.log(table.b) + np.log1p(table.a.abs()) + np.sqrt(table.b)
    ),
    "exp(a) * tanh(a) + logit(b/1000)": lambda table: (
        np.exp(table.a) * np.tanh(table.a) + logit(table.b / 1000)
    ),
    "(a > 0) + (a <= -1)*2": lambda table: ((table.a > 0) + (table.a <= -1) * 2).where(
        table.a.notna()
    ),
    'a * (kind == "red")': lambda table: table.a * (table.kind == "red"),
    "('red' != kind) * `spaced name`": lambda table: (table.kind != "red") * table["spaced name"],
    "a**0 * class": lambda table: table["class"].where(table.a.notna()),
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_derived_column_matches_precomputed_column(dslr, expression):
    table = generate_table().assign(
        **{"spaced name": np.arange(300) % 11, "class": np.arange(300) % 3}
    )
    dslr(
        "train",
        write_csv(table.assign(new=EXPRESSIONS[expression](table))),
        "--target",
        "y",
        "--features",
        "new",
    )
    expected = dslr.predict_probabilities("data.csv")
    dslr(
        "train",
        write_csv(table),
        "--target",
        "y",
        "--derive",
        f"new={expression}",
        "--features",
        "new",
    )
    assert dslr.predict_probabilities("data.csv") == pytest.approx(expected)


def test_chained_expressions_resolve_and_only_dependencies_are_saved(dslr):
    derive_options = [
        "--derive",
        "half=a/2",
        "--derive",
        "unused=b*c",
        "--derive",
        "square=half*half",
    ]
    dslr(
        "train",
        write_csv(generate_table()),
        "--target",
        "y",
        *derive_options,
        "--features",
        "square",
        "--drop",
        "unused",
    )
    assert [column["name"] for column in read_weights_document()["derived"]] == ["half", "square"]
    contributions = dslr.run_json("predict", write_csv("a / 6"), "--explain", 0)["predicted"][
        "contributions"
    ]
    assert contributions[0]["value"] == 9


def test_string_comparison_uses_category_level_matching(dslr):
    table = generate_table().assign(gene=np.resize(["AA", "Aa"], 300))
    dslr(
        "train",
        write_csv(table),
        "--target",
        "y",
        "--derive",
        'z=(kind=="red")+2*(gene=="Aa")',
        "--features",
        "z",
    )
    path = write_csv("kind,gene / Red.,AA / pink,Aa / ,Aa")
    contributions = [
        dslr.run_json("predict", path, "--explain", row_index)["predicted"]["contributions"][0]
        for row_index in range(3)
    ]
    assert [row["value"] for row in contributions[:2]] == [1, 2]
    assert [row["filled"] for row in contributions] == [False, False, True]


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os').mkdir('ran')",
        "a.real",
        "[a]",
        "a if b else c",
        "lambda: 1",
        "a^2",
        "log(a, 2)",
        "max(a)",
        "1 < a < 2",
        "'x' * 9",
        "a # b",
        "a +",
        "(" * 400 + "a" + ")" * 400,
        "-" * 900 + "a",
        "a+" * 600 + "a",
        "1e999",
        "2j",
    ],
    ids=lambda expression: expression[:20],
)
def test_parser_rejects_unsupported_expression(dslr, expression, tmp_path):
    message = dslr.run_failing(
        "train", write_csv(generate_table(20)), "--target", "y", "--derive", f"z={expression}"
    )
    assert "cannot parse the expression" in message
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("z=log(x)", "line 4"),
        ("z=tanh(1/x)", "line 4"),
        ("z=9**9**9**9", "undefined"),
        ("z=y*2", "leak"),
        ("x=x+1", "new name"),
        ("z=w", "no column 'w'"),
        ('z=k=="nuke2"', "did you mean 'Nuke'"),
    ],
)
def test_invalid_definition_error_reports_the_cause(dslr, definition, cause):
    path = write_csv("x,k,y / 1,Nuke,0 / 0,Nuke, / 0,Dust,1 / 2,Dust,0")
    assert cause in dslr.run_failing("train", path, "--target", "y", "--derive", definition)
