"""Exported models against `predict`, on SQLite, DuckDB, PostgreSQL and onnxruntime."""

import itertools
import json
import os
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from engines import DATABASES, REPOSITORY, holding, infer, logitnet, predict, select

SEED = int(os.environ.get("SEED", "0"))
MODEL = Path("model.json")
# Where `exp`, a square, a cube or a product with a weight leaves the range of a double.
MAGNITUDES = [0, 5e-324, 1e-308, 1e-200, 1e-160, 1e-110, 1, 2e3, 3.6e4, 4e4, 1e6, 1e15, 1e60, 1e110, 1e160, 1e250]
# From here up, a query may leave a row unscored that `predict` scores.
NEARLY_INFINITE = [1e300, 1e307, 1.7e308]


def loans(rows: int, seed: int = 0) -> pd.DataFrame:
    """`y` has two classes and `grade` five."""
    random = np.random.default_rng([SEED, seed])
    amount, age = random.uniform(20, 200, rows).round(2), random.integers(18, 80, rows)
    region, plan = random.choice(["east", "north", "west"], rows), random.integers(1, 4, rows)
    z = (amount - 110) / 50 - (age - 50) / 25 + (region == "west") + random.logistic(size=rows)
    table = pd.DataFrame({"amount": amount, "age": age, "region": region, "plan": plan}).astype(
        {"age": "Int64", "plan": "Int64"}
    )
    grade = np.array(list("abcde"))[np.digitize(z, [-1.5, -0.5, 0.5, 1.5])]
    return table.assign(prior=random.normal(size=rows), y=np.where(z > 0, "yes", "no"), grade=grade)


def with_holes(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return table.assign(**{name: table[name].mask(table.index % 13 == at) for at, name in enumerate(columns)})


def with_values(column: str, values: list, dtype: str) -> pd.DataFrame:
    return loans(len(values), seed=len(values)).assign(**{column: pd.Series(values, dtype=dtype)})


def signed(magnitudes: list[float]) -> list[float]:
    return [sign * magnitude for magnitude in magnitudes for sign in (-1, 1)]


def odd_rows() -> pd.DataFrame:
    parts = [
        with_holes(loans(40, seed=1), "amount", "age", "region", "plan", "prior"),
        with_values("amount", signed(MAGNITUDES), "float"),
        with_values("prior", signed([5e-324, 40, 700, 709.9, 745.2, 1e200]), "float"),
        with_values("age", [-(2**31), -2, -1, 0, 999, 2**31 - 1], "Int64"),
        with_values("region", ["south", "", "NA", "null", "NULL", "\\N", "Unknown", "(missing)"], "str"),
        with_values("plan", [0, 7], "Int64"),
    ]
    return pd.concat(parts, ignore_index=True)


def fit(table: pd.DataFrame, *options: str) -> None:
    table.to_csv("train.csv", index=False)
    logitnet("fit", "train.csv", "--target", "y", "--out", MODEL, *options)


def run_query(database: str, query: str, rows: pd.DataFrame) -> pd.DataFrame:
    with holding(database, rows.assign(row=range(len(rows)))) as connection:
        return select(connection, query).sort_values("row", ignore_index=True).drop(columns="row")


def assert_exports_predict(model: Path, rows: pd.DataFrame, databases: list[str] = DATABASES) -> None:
    expected = predict(model, rows)
    probabilities = expected.iloc[:, 1:].to_numpy(float)
    assert not np.isnan(probabilities).all()
    logitnet("export", model, "--to", "onnx", "--out", "model.onnx")
    assert_allclose(infer(Path("model.onnx"), rows), probabilities, rtol=0, atol=1e-9, err_msg="onnx")
    for database in databases:
        result = run_query(database, logitnet("export", model, "--to", "sql", "--keep", "row"), rows)
        assert list(result) == list(expected), database
        assert all(cell is None or isinstance(cell, float) for cell in result.iloc[:, 1]), database
        assert_allclose(result.iloc[:, 1:].to_numpy(float), probabilities, rtol=0, atol=1e-9, err_msg=database)
        assert result.prediction.fillna("").tolist() == expected.prediction.fillna("").tolist(), database


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--penalty none --reference region=north",
        "--penalty firth --costs 1,4 --positive no",
        "--penalty l1 --c 0.02",
        "--penalty l1 --c 1e-6",
        "--model lda",
        "--missing impute --penalty none",
        "--missing keep --penalty none",
        "--missing keep --na age=999 --na unknown --na inf --na 1e999 --features spline(amount)*region,age",
        "--no-default-na",
        "--link probit --threshold 0.3",
        "--link probit --offset prior",
        "--link cloglog --offset prior --threshold 0.7",
        "--offset prior --missing impute",
        "--features region*plan",
        "--features region*plan,amount:region:plan --penalty none",
        "--features amount*age,age^2,amount^3",
        "--features log(amount)^2,log1p(age),log1p(amount) --missing impute",
        "--features spline(amount,3)*spline(age,2),spline(amount,12)",
        "--features region*steps(amount,4),steps(age):log(amount)",
        "--target grade",
        "--target grade --penalty none --features spline(amount),age*region",
        "--target grade --model lda",
        "--hidden 8 --epochs 20",
        "--hidden 4 --epochs 20 --features region,plan",
        "--hidden 6,5,4,3,3 --activation relu,silu,identity,tanh,sigmoid --epochs 20 --missing keep",
        "--hidden 6 --activation silu --epochs 20 --target grade",
    ],
)
def test_a_model_scores_odd_rows_as_predict_does_and_no_number_stops_its_query(options: str) -> None:
    features = [] if "--features" in options else ["--features", "amount,age,region,plan"]
    categories = ["--categorical", "plan"] if "plan" in options or features else []
    table = with_holes(loans(500), "amount", "region") if "--missing" in options else loans(500)
    fit(table, *features, *categories, *shlex.split(options))
    assert_exports_predict(MODEL, odd_rows())

    rows = pd.concat([with_values(name, signed(NEARLY_INFINITE), "float") for name in ("amount", "prior")])
    expected = predict(MODEL, rows).iloc[:, 1:].to_numpy(float)
    for database in DATABASES:
        result = run_query(database, logitnet("export", MODEL, "--to", "sql", "--keep", "row"), rows)
        scored = result.prediction.notna()
        assert_allclose(result.iloc[:, 1:].to_numpy(float)[scored], expected[scored], rtol=0, atol=1e-9)


@pytest.mark.parametrize(("target", "outputs"), [("y", 1), ("grade", 5)])
def test_steps_and_members_export(target: str, outputs: int) -> None:
    options = f"--features amount*region,age --target {target} --missing keep --hidden auto --epochs 3"
    fit(with_holes(loans(300), "age"), *options.split())
    assert_exports_predict(MODEL, odd_rows(), databases=[])

    # The same steps before two members that are small enough for a query.
    file = json.loads(MODEL.read_text())
    terms = json.loads(logitnet("show", MODEL, "--json"))["terms"][1:]
    inputs = len(terms) + len(file["model"]["steps"]["narrow"])
    parameters = np.random.default_rng(SEED).normal(size=2 * ((inputs + 1) * 4 + 5 * 3 + 4 * outputs))
    file["model"] |= {"hidden": [[4, "silu"], [3, "softmax"]], "members": 2, "parameters": parameters.tolist()}
    MODEL.write_text(json.dumps(file))
    assert_exports_predict(MODEL, odd_rows())


@pytest.mark.parametrize(
    "name", ["cloglog", "firth", "lasso", "lda", "logistic", "network", "probit", "softmax", "unpenalised"]
)
def test_a_version_1_model_exports(name: str) -> None:
    rows = with_holes(pd.read_csv(REPOSITORY / "tests/models/rows.csv"), "x", "z", "g")
    rows.loc[5, "x"] = 999
    assert_exports_predict(REPOSITORY / f"tests/models/{name}.json", rows)


@pytest.mark.parametrize(
    ("features", "scale", "shift"),
    [
        *itertools.product(["amount", "spline(amount)", "steps(amount)", "log1p(amount)"], [1e-130, 1e-14, 1e130], [0]),
        *itertools.product(["amount", "spline(amount)", "steps(amount)", "amount^2"], [1], [1.7e9]),
    ],
)
def test_a_columns_units_cost_no_digits(features: str, scale: float, shift: float) -> None:
    train, new = (table.assign(amount=table.amount * scale + shift) for table in (loans(300), loans(30, seed=1)))
    fit(train, "--features", features)
    assert_exports_predict(MODEL, new)


def test_a_model_without_columns_gives_every_row_the_class_shares() -> None:
    table = loans(300)
    table.to_csv("train.csv", index=False)
    logitnet("compare", "train.csv", "--target", "y", "--models", "baseline", "--out", MODEL)
    for database in DATABASES:
        result = run_query(database, logitnet("export", MODEL, "--to", "sql", "--keep", "row"), table.head(3))
        assert_allclose(result.p_yes.to_numpy(float), [(table.y == "yes").mean()] * 3, rtol=0, atol=1e-9)


def test_many_columns_levels_and_classes_fit_a_query() -> None:
    random = np.random.default_rng(SEED)
    wide = pd.DataFrame(random.integers(0, 100, size=(60, 1100))).add_prefix("x").assign(y=["no", "yes"] * 30)
    fit(wide)
    assert_exports_predict(MODEL, wide.head(3))
    coded = loans(6000).assign(region=[f"r{row % 3000}" for row in range(6000)])
    fit(coded, "--features", "amount,region", "--categorical", "region")
    assert_exports_predict(MODEL, coded.tail(5))
    fit(coded.assign(y=[f"c{row % 101}" for row in range(6000)]), "--features", "amount,age")
    assert_exports_predict(MODEL, coded.tail(5))


def test_a_query_takes_nan_for_missing_and_leaves_an_infinity_unscored() -> None:
    fit(loans(300), "--features", "spline(amount)*age,log1p(amount)", "--missing", "keep")
    rows = loans(1).assign(amount=np.nan)
    query = logitnet("export", MODEL, "--to", "sql")
    for database in DATABASES:
        with holding(database, rows) as connection:
            missing = select(connection, query)
            for value in (np.nan, np.inf, -np.inf):
                connection.execute(f"UPDATE data SET amount = {'%s' if database == 'postgres' else '?'}", [value])
                result = select(connection, query)
                assert result.equals(missing) if np.isnan(value) else result.isna().all(axis=None), (database, value)


@pytest.mark.parametrize(
    "names",
    [
        ['a "b" -- c', "it's; $$ :x ?", "/* back\\"],
        ["v0", "v1", "logitnet_1"],
        ["prediction", "data", "_Sum4"],
        ["é" * 40, "line\nbreak", "__constant0"],
    ],
)
def test_names_levels_and_classes_stay_text(names: list[str]) -> None:
    levels = {"east": "O'Brien\\", "north": "\\'; DROP TABLE data; --", "west": "v1 ü\n*/"}
    classes = {"no": "won't v0", "yes": 'paid "late"\\'}
    train, new = (
        table.replace({"region": levels, "y": classes})[["amount", "age", "region", "y"]].set_axis(
            [*names, "y"], axis=1
        )
        for table in (loans(300), loans(20, seed=1))
    )
    fit(train, "--penalty", "none")
    assert_exports_predict(MODEL, new)

    query = logitnet("export", MODEL, "--to", "sql", "--keep", names[2])
    with holding("postgres", new) as connection:
        usual = select(connection, query)
        assert usual.iloc[:, -1].tolist() == new[names[2]].tolist()
        connection.execute("SET standard_conforming_strings = off")
        assert select(connection, query).equals(usual)


@pytest.mark.parametrize(
    ("levels", "kind"),
    [
        (["1", "2"], "DOUBLE PRECISION"),
        (["1.0", "2.0"], "DOUBLE PRECISION"),
        (["1.0", "2.0"], "INTEGER"),
        (["Yes", "No"], "BOOLEAN"),
        (["TRUE", "FALSE"], "BOOLEAN"),
    ],
)
def test_levels_that_were_loaded_as_numbers_or_booleans_match_by_value(levels: list[str], kind: str) -> None:
    table = loans(300)
    table = with_holes(table.assign(region=np.where(table.region == "west", *levels)), "region")
    fit(table, "--features", "region", "--categorical", "region", "--missing", "impute")
    query = logitnet("export", MODEL, "--to", "sql", "--keep", "row")
    # SQLite has no booleans.
    for database in DATABASES[kind == "BOOLEAN" :]:
        with holding(database, table.head(30).assign(row=range(30))) as connection:
            cell = "region" if kind == "BOOLEAN" else "CAST(region AS DOUBLE PRECISION)"
            connection.execute(f"CREATE TABLE typed AS SELECT row, CAST({cell} AS {kind}) AS region FROM data")
            result = select(connection, f"WITH data AS (SELECT * FROM typed) SELECT * FROM ({query}) AS q ORDER BY row")
        assert_allclose(result.p_yes.to_numpy(float), predict(MODEL, table.head(30)).p_yes, rtol=0, atol=1e-9)


def test_levels_and_classes_that_differ_only_by_case_stay_apart() -> None:
    table = loans(300).replace({"region": {"east": "West"}, "y": {"no": "Aa", "yes": "aa"}})
    fit(table, "--features", "amount,region", "--case", "keep")
    assert_exports_predict(MODEL, table.head(20))
