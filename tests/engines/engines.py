"""The program, and the engines that run what it exports.

LOGITNET is the program's path. LOGITNET_POSTGRES is the folder of a server's socket, which `with-postgres` sets.
"""

import io
import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ["LOGITNET"]).resolve()
DATABASES = ["sqlite", "duckdb", "postgres"]


def logitnet(*arguments: str | Path) -> str:
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def predict(model: Path, rows: pd.DataFrame) -> pd.DataFrame:
    rows.to_csv("new.csv", index=False)
    lines = io.StringIO(logitnet("predict", model, "new.csv"))
    return pd.read_csv(lines, dtype={"prediction": object})


def connect(database: str) -> Any:
    if database == "postgres":
        return psycopg.connect(host=os.environ["LOGITNET_POSTGRES"], port=5432, user="logitnet", dbname="postgres")
    return sqlite3.connect(":memory:") if database == "sqlite" else duckdb.connect(":memory:")


@contextmanager
def holding(database: str, rows: pd.DataFrame) -> Iterator[Any]:
    """A connection with these rows as the table `data`. Nothing is committed."""
    types = {"i": "INTEGER", "f": "DOUBLE PRECISION"}
    columns = ['"{}" {}'.format(name.replace('"', '""'), types.get(rows[name].dtype.kind, "TEXT")) for name in rows]
    places = ", ".join(["%s" if database == "postgres" else "?"] * len(columns))
    with closing(connect(database)) as connection:
        connection.execute(f"CREATE TABLE data ({', '.join(columns)})")
        for row in rows.astype(object).where(rows.notna(), None).to_numpy().tolist():
            connection.execute(f"INSERT INTO data VALUES ({places})", row)
        yield connection


def select(connection: Any, query: str) -> pd.DataFrame:
    cursor = connection.execute(query)
    rows = cursor.fetchall()
    assert not any(isinstance(cell, float) and np.isnan(cell) for row in rows for cell in row), "NaN is not NULL"
    return pd.DataFrame(rows, columns=[column[0] for column in cursor.description], dtype=object)


def infer(graph: Path, rows: pd.DataFrame) -> np.ndarray:
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    inputs = {}
    for entry in session.get_inputs():
        column = rows[entry.name]
        is_text = entry.type == "tensor(string)"
        inputs[entry.name] = (
            np.array(["" if pd.isna(cell) else str(cell) for cell in column], object)
            if is_text
            else column.to_numpy(float, na_value=np.nan)
        )
    return session.run(["probabilities"], inputs)[0]
