"""The shell, SQL and Python of docs/deployment.md. Its Rust is a doctest."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from engines import DATABASES, PROGRAM, REPOSITORY, holding, select

PAGE = (REPOSITORY / "docs/deployment.md").read_text()


def snippets(language: str) -> list[str]:
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    assert found
    return found


def test_the_page_runs_as_it_is_written() -> None:
    Path("examples").symlink_to(REPOSITORY / "examples")
    Path("logitnet").symlink_to(PROGRAM)
    for script in snippets("sh"):
        subprocess.run(["bash", "-ec", script], env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}, check=True)
    for script in snippets("python"):
        subprocess.run([sys.executable, "-c", script], check=True)

    (query,) = snippets("sql")
    printed = subprocess.run(["sqlite3", "-csv", "-header", "penguins.db", query], capture_output=True, check=True)
    Path("result.csv").write_bytes(printed.stdout)
    expected = pd.read_csv("result.csv")
    penguins = pd.read_csv("examples/data/penguins.csv")
    assert expected.scored.sum() == penguins.body_mass_g.notna().sum()
    for database in DATABASES:
        with holding(database, penguins) as connection:
            connection.execute(f"CREATE VIEW scores AS {Path('scores.sql').read_text()}")
            pd.testing.assert_frame_equal(select(connection, query), expected, check_dtype=False, rtol=1e-9)
