#!/usr/bin/env python3
"""Times the jobs that race.py does not: whole processes, awkward fits and statistics. See README.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # either would hold the peers' BLAS back
    os.environ.pop(setting, None)

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearnex.linear_model import LogisticRegression as IntelRegression

from workloads import Problem, dense

warnings.simplefilter("ignore")
PENGUINS = Path(__file__).parents[2] / "examples/data/penguins.csv"
# A child's peak memory starts from its parent's, so a small process launches the one that is measured.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def timed(work: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(runs))


def show(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{job:28} logitnet {ours:8.4f} s   {peer:32} {theirs:8.4f} s   {theirs / ours:6.2f}x", flush=True)


class Bench:
    def __init__(self, binary: str, folder: Path, seed: int) -> None:
        self.binary, self.folder, self.rng = binary, folder, np.random.default_rng(seed)

    def run(self, *arguments: object) -> bytes:
        return subprocess.run([self.binary, *map(str, arguments)], capture_output=True, check=True).stdout

    def fit(self, path: Path, *options: object) -> dict[str, Any]:
        """The last of three fits, with their median seconds."""
        runs = [json.loads(self.run("fit", path, "--target", "y", "--json", *options)) for _ in range(3)]
        return runs[-1] | {part: median(run["seconds"][part] for run in runs) for part in ("read", "fit")}

    def write(self, problem: Problem) -> Path:
        return problem.write(self.folder / "data")

    def in_r(self, path: Path, library: str, call: str) -> float:
        """The seconds that `call` takes on the data frame `d`, or on its matrix `x`."""
        script = (
            f"suppressMessages(library({library})); d <- read.csv('{path}'); x <- as.matrix(d[names(d) != 'y']);"
            f"cat(system.time(suppressMessages({call}))[['elapsed']])"
        )
        return float(subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout)

    def against_fastest(
        self, ours: float, x: np.ndarray, y: np.ndarray, c: float = 1.0, weights: np.ndarray | None = None
    ) -> tuple[str, float]:
        """The peer that soonest comes within 1e-8 of the objective `ours`."""
        best = ("no peer reaches the optimum", np.inf)
        for name, kind, solver in (
            ("sklearn newton-cholesky", LogisticRegression, "newton-cholesky"),
            ("oneDAL lbfgs", IntelRegression, "lbfgs"),
        ):
            for tol in (1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10):
                model = kind(C=c, solver=solver, tol=tol, max_iter=200)
                seconds = timed(partial(model.fit, x, y, weights), 1)
                losses = np.logaddexp(0, (1 - 2 * y) * model.decision_function(x))
                objective = losses @ (np.ones(len(y)) if weights is None else weights) + (model.coef_**2).sum() / 2 / c
                if seconds > 2 * best[1]:
                    break
                if objective <= ours * (1 + 1e-8):
                    best = min(best, (name, timed(partial(model.fit, x, y, weights))), key=lambda peer: peer[1])
                    break
        return best

    def files(self) -> None:
        problem = dense(self.rng, 540_000, 50)
        path, model, out = self.write(problem), self.folder / "model.json", self.folder / "out.csv"
        fit, reading = self.fit(path, "--no-standardize"), timed(lambda: pl.read_csv(path))
        show(f"read {path.stat().st_size / 1e6:.0f} MB, numeric", fit["read"], "Polars", reading)
        command = ["fit", str(path), "--target", "y", "--no-standardize", "--out", str(model)]
        peer, fitting = self.against_fastest(fit["objective"], problem.x, problem.y)
        show("file to saved model", timed(lambda: self.run(*command)), f"Polars + {peer}", reading + fitting)
        peak = subprocess.run(
            [sys.executable, "-S", "-c", PEAK, self.binary, *command], capture_output=True, check=True
        )
        used, allowed = int(peak.stdout.split()[-1]) * 1024 / 1e6, 1.3 * 8 * 540_000 * 51 / 1e6 + 64
        print(f"peak memory {used:.0f} MB; 1.3 x 8 bytes a cell + 64 MB is {allowed:.0f} MB")

        peer_model = LogisticRegression(solver="newton-cholesky").fit(problem.x, problem.y)

        def predict() -> None:
            p = peer_model.predict_proba(pl.read_csv(path).drop("y").to_numpy())
            pl.DataFrame({"prediction": p.argmax(1), "p_0": p[:, 0], "p_1": p[:, 1]}).write_csv(out)

        ours = timed(lambda: self.run("predict", model, path, "--out", out))
        show("predict, file to file", ours, "Polars + sklearn", timed(predict))

        tenth = self.fit(self.write(Problem(problem.x[:54_000], problem.y[:54_000])), "--no-standardize")
        print(f"ten times the rows: {(fit['read'] + fit['fit']) / (tenth['read'] + tenth['fit']):.1f} times the time")

        rows = 2_450_000
        mixed = pl.from_numpy(self.rng.normal(size=(rows, 6)).round(4)).with_columns(
            age=self.rng.integers(18, 90, rows)
        )
        for name, word, count in (
            ("y", "class ", 2),
            ("region", "r", 5),
            ("job", "occupation ", 40),
            ("zip", "Z", 900),
        ):
            words = np.char.add(word, np.arange(count).astype(str))
            mixed = mixed.with_columns(pl.Series(name, words[self.rng.integers(0, count, rows)]))
        mixed.write_csv(path)
        ours = self.fit(path, "--features", "age")["read"]
        show(f"read {path.stat().st_size / 1e6:.0f} MB, mixed", ours, "Polars", timed(lambda: pl.read_csv(path)))

    def parquet(self) -> None:
        problem, path = dense(self.rng, 1_000_000, 20), self.folder / "data.parquet"
        pl.from_numpy(problem.x).with_columns(y=problem.y).write_parquet(path)
        reading = timed(lambda: pl.read_parquet(path).drop("y").to_numpy())
        command = ["fit", path, "--target", "y", "--no-standardize", "--out", self.folder / "model.json"]
        fit = self.fit(path, "--no-standardize")
        show(f"read {path.stat().st_size / 1e6:.0f} MB of Parquet", fit["read"], "Polars", reading)
        peer, fitting = self.against_fastest(fit["objective"], problem.x, problem.y)
        show("Parquet to saved model", timed(lambda: self.run(*command)), f"Polars + {peer}", reading + fitting)

    def reasons(self) -> None:
        """`predict --reasons 3` as a multiple of `predict`, file to file on a million rows."""
        rows, rng = 1_000_000, self.rng
        path, model, out = (self.folder / name for name in ("rows.csv", "model.json", "out.csv"))

        def table(numbers: int, classes: int = 2, **levels: int) -> pl.DataFrame:
            problem = dense(rng, rows, numbers, classes)
            words = {name: pl.Series(rng.integers(0, count, rows)).cast(pl.String) for name, count in levels.items()}
            columns = pl.from_numpy(problem.x, schema=problem.terms, orient="row")
            return columns.with_columns(y=problem.y, **{name: "v" + word for name, word in words.items()})

        for job, data, features in (
            ("2 numbers, 1 category", table(2, region=3), "."),
            ("20 numbers", table(20), "."),
            ("20 numbers, 5 classes", table(20, classes=5), "."),
            ("20 numbers, every product", table(20), ".*."),
            ("curves and products", table(6, region=5, zip=900), ".,spline(x0)*region,x1*x2"),
        ):
            data.head(20_000).write_csv(path)
            self.run("fit", path, "--target", "y", "--features", features, "--out", model)
            data.write_csv(path)
            predict = partial(self.run, "predict", model, path, "--out", out)
            plain, explained = timed(predict), timed(partial(predict, "--reasons", 3))
            print(f"{job:28} predict {plain:8.4f} s   --reasons 3 {explained:8.4f} s   {explained / plain:6.2f} times")

    def start_up(self) -> None:
        importing = timed(lambda: subprocess.run([sys.executable, "-c", "import sklearn"], check=True))
        ours = timed(lambda: self.run("fit", PENGUINS, "--target", "species"), 9)
        show("start and fit the penguins", ours, "import sklearn", importing)

    def awkward(self) -> None:
        rows, rng = 300_000, self.rng
        plain = dense(rng, rows, 30)
        x, z = plain.x, plain.x @ rng.normal(size=30)
        z /= z.std()
        fit, scaler = self.fit(self.write(plain)), StandardScaler()
        peer, seconds = self.against_fastest(fit["objective"], scaler.fit_transform(x), plain.y)
        show("standardised", fit["fit"], f"scaler + {peer}", seconds + timed(lambda: scaler.fit_transform(x)))

        weights, path = rng.lognormal(size=rows).round(4), self.folder / "data.csv"
        pl.read_csv(path).with_columns(w=weights).write_csv(path)
        fit = self.fit(path, "--no-standardize", "--weights", "w")
        show("weighted", fit["fit"], *self.against_fastest(fit["objective"], x, plain.y, weights=weights))

        for job, problem in (
            ("rare class", Problem(x, (rng.random(rows) < expit(z - 7.5)).astype(int))),
            ("badly scaled", Problem(x * np.logspace(-3, 4, 30) + 100, plain.y)),
            ("nearly separated", Problem(x, (rng.random(rows) < expit(200 * z)).astype(int), c=100)),
        ):
            fit = self.fit(self.write(problem), "--no-standardize", "--c", problem.c)
            show(job, fit["fit"], *self.against_fastest(fit["objective"], problem.x, problem.y, problem.c))

    def statistics(self) -> None:
        problem = dense(self.rng, 200_000, 50, classes=5)
        discriminant = LinearDiscriminantAnalysis(solver="lsqr")
        ours = self.fit(self.write(problem), "--model", "lda")["fit"]
        show("LDA", ours, "sklearn lsqr", timed(lambda: discriminant.fit(problem.x, problem.y)))

        path = self.write(dense(self.rng, 20_000, 10))
        theirs = self.in_r(path, "brglm2", "glm(y ~ ., binomial, d, method = brglmFit, type = 'AS_mean')")
        show("Firth", self.fit(path, "--penalty", "firth")["fit"], "R brglm2", theirs)
        ours = self.fit(path, "--penalty", "none", "--interval", "profile")["fit"]
        show("profile intervals", ours, "R confint", self.in_r(path, "MASS", "confint(glm(y ~ ., binomial, d))"))

        problem, model = dense(self.rng, 1_000_000, 1), self.folder / "model.json"
        path, p = self.write(problem), expit(problem.x[:, 0])
        self.run("fit", path, "--target", "y", "--out", model)

        def score() -> None:
            for metric in (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss):
                metric(problem.y, p)
            metrics.confusion_matrix(problem.y, p > 0.5)

        show("a million scores, from file", timed(lambda: self.run("evaluate", model, path)), "sklearn", timed(score))

    def choice_of_c(self) -> None:
        for job, rows, columns, ratio in (
            ("--c auto, L1, tall", 20_000, 100, 1e-4),
            ("--c auto, L1, wide", 300, 5_000, 1e-2),
        ):
            path = self.write(dense(self.rng, rows, columns, active=30))
            grid = f"top * {ratio}^(0:29 / 29)"
            call = (
                "{top <- max(abs(crossprod(scale(x), d$y - mean(d$y)))) / nrow(x); start <- proc.time();"
                f"cv.glmnet(x, d$y, family = 'binomial', nfolds = 5, lambda = {grid});"
                "cat((proc.time() - start)[['elapsed']]); quit()}"
            )
            show(
                job,
                self.fit(path, "--penalty", "l1", "--c", "auto")["fit"],
                "R cv.glmnet",
                self.in_r(path, "glmnet", call),
            )


def main() -> None:
    groups = ["files", "parquet", "reasons", "start_up", "awkward", "statistics", "choice_of_c"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of: {', '.join(groups)} (default: all)")
    parser.add_argument("--binary", required=True, help="the logitnet program")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for group in args.groups or groups:
            getattr(Bench(args.binary, Path(folder), args.seed), group)()


if __name__ == "__main__":
    main()
