"""Fit the learned ranker, and score it with whole repositories left out.

Usage: fit_units.py learned.txt GROUP/CORPUS.jsonl...

Each dump is the output of the `signals` example for one labelled set.
Include some that were made without vectors, so that the weights suit those too. Needs numpy.
"""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from dumps import FOLDS, Asked, Json, read, written

Array = Any
SHAPES = ["Question", "Line", "Report", "Question with no vectors"]
CANDIDATES = 80
# These are the same in engine/src/search/rank/weights.rs and arrange.rs.
KIND, RERANK, MOST_OF_A_FILE = 11.0, 0.3, 4
# More of any other signal never lowers a score, even where there were no examples.
FREE = {"Size", "Length", "NameLength", "IsType", "IsRest", "IsAside", "Neighbours"}
FREE |= {"Typical", "Namesakes"}
RIDGE, SHAPE_RIDGE = 1.0, 4.0
# What a comment counts for as a query. Its author knew the code, as one who searches does not.
COMMENTS = 0.75


def is_the_unit(unit: Json, label: Json) -> bool:
    first, last = unit["lines"]
    is_named = (
        first <= label["line"] <= last
        if "line" in label
        else unit["name"] in label.get("symbols", [])
    )
    return is_named and unit["path"] in label["relevant"]


class Queries:
    """Arrays with a row for each query that the ranker took, and a column for each candidate."""

    def __init__(self, names: list[str], asked: list[Asked]) -> None:
        self.names, self.asked = names, asked
        size = (len(asked), CANDIDATES)
        self.signals = np.zeros((*size, len(names)), np.float32)
        self.prior, self.rerank = np.zeros(size), np.full(size, np.nan)
        self.is_file, self.is_unit = np.zeros(size, bool), np.zeros(size, bool)
        for at, one in enumerate(asked):
            for column, unit in enumerate(one.found["units"]):
                self.signals[at, column], self.prior[at, column] = (
                    unit.pop("signals"),
                    unit["prior"],
                )
                self.is_file[at, column] = unit["path"] in one.label["relevant"]
                self.is_unit[at, column] = is_the_unit(unit, one.label)
                self.rerank[at, column] = unit["rerank"] or np.nan
        self.shape = np.array([SHAPES.index(one.found["shape"]) for one in asked])
        has_vectors = self.signals[:, :, names.index("Likeness")].any(1)
        self.shape[(self.shape == 0) & ~has_vectors] = len(SHAPES) - 1
        self.fold = np.array([one.fold for one in asked])
        # A group counts by the root of its size.
        counts = Counter(one.group for one in asked)
        self.weight = np.array([(400 / counts[one.group]) ** 0.5 for one in asked])
        self.weight *= [COMMENTS if one.corpus.endswith("-bare") else 1 for one in asked]
        # Labels name only code, so tests and documents would teach that their like is wrong.
        self.is_taught = (self.prior == 1) | self.is_file

    def slopes(self, rows: Array, scores: Array) -> tuple[Array, Array, Array]:
        """The chances, and the slope and weight of -log(right file's chance * right unit's)."""
        odds = (
            np.exp(scores - scores.max(1, keepdims=True), dtype=float) * self.is_taught[rows]
            + 1e-30
        )
        chances, slope = odds / odds.sum(1, keepdims=True), np.zeros(odds.shape)
        total = np.zeros((len(odds), 1))
        for right in (self.is_file[rows], self.is_unit[rows]):
            weight = (self.weight[rows] * right.any(1))[:, None]
            slope += weight * (
                chances - odds * right / ((odds * right).sum(1, keepdims=True) + 1e-300)
            )
            total += weight
        return chances, slope, total


def fit_weights(queries: Queries, rows: Array, towards: Array, ridge: float) -> Array:
    """Newton's method, with a weight held at 0 while it would go below."""
    signals, weights = queries.signals[rows], towards.copy()
    flat, is_free = (
        signals.reshape(-1, len(towards)),
        np.array([name in FREE for name in queries.names]),
    )
    for _ in range(8):
        chances, slope, total = queries.slopes(rows, signals @ weights.astype(np.float32))
        means = np.einsum("qc,qcs->qs", chances.astype(np.float32), signals)
        curve = flat.T @ (flat * (chances * total).reshape(-1, 1).astype(np.float32)) - means.T @ (
            means * total
        )
        slope = slope.astype(np.float32).ravel() @ flat + ridge * (weights - towards)
        moves = is_free | (weights > 0) | (slope < 0)
        curve = (curve + ridge * np.eye(len(towards)))[moves][:, moves]
        step = np.linalg.solve(curve, slope[moves])
        weights[moves] -= step / max(1, np.abs(step).max() / 1.5)
        weights = np.where(is_free, weights, np.maximum(weights, 0))
    return weights


def fit(queries: Queries, rows: Array) -> Array:
    """The weights for each shape, which are drawn towards those of all queries together."""
    rows = rows & queries.is_file.any(1)
    common = fit_weights(queries, rows, np.zeros(len(queries.names)), RIDGE)
    shapes = [rows & (queries.shape == shape) for shape in range(len(SHAPES))]
    return np.array([fit_weights(queries, some, common, SHAPE_RIDGE) for some in shapes])


def worth_of_files(shape: str, coverage: float) -> tuple[float, float, float]:
    """As `of_files` in weights.rs."""
    of_question = (1 - 0.8 * coverage, 4, 3.5)
    return {"Question": of_question, "Line": (0.5, 8, 4), "Report": (1, 0, 1)}[shape]


def arranged(found: Json, scores: Array, file_scores: Array, coverage: float) -> list[Json]:
    """The results, as arrange.rs makes them."""
    units, (of_units, of_signals, whole) = found["units"], worth_of_files(found["shape"], coverage)
    _, files = np.unique([unit["path"] for unit in units], return_inverse=True)
    odds = np.exp(scores - scores.max())[: len(units)]
    odds *= np.bincount(files, odds)[files] ** (of_units - 1) * np.exp(
        of_signals * file_scores[: len(units)]
    )
    of_files = np.bincount(files, odds)[files]
    shown: dict[str, list[str]] = {}
    results = []
    for at in np.argsort(-odds, kind="stable"):
        path, name = units[at]["path"], units[at]["name"]
        earlier = shown.setdefault(path, [])
        if len(earlier) < MOST_OF_A_FILE and name not in earlier:
            results.append((-odds[at] - (0 if earlier else whole * of_files[at]), at))
            earlier.append(name)
    return [units[at] for _, at in sorted(results)]


def judge(results: list[Json], label: Json) -> dict[str, float]:
    files = list(dict.fromkeys(result["path"] for result in results[:10]))
    ranks = np.array([at for at, path in enumerate(files, 1) if path in label["relevant"]], float)
    first, ideal = min(ranks, default=np.inf), np.arange(len(label["relevant"]))[:10] + 1
    figures = {
        "NDCG@10": (1 / np.log2(ranks + 1)).sum() / (1 / np.log2(ideal + 1)).sum(),
        "MRR@10": 1 / first,
        "hit@1": float(first <= 1),
        "hit@5": float(first <= 5),
    }
    if "line" in label or label.get("symbols"):
        found = (1 / at for at, result in enumerate(results[:10], 1) if is_the_unit(result, label))
        figures["function MRR@10"] = next(found, 0)
    return figures


def report(title: str, queries: Queries, scores: Array, others: list[Asked]) -> None:
    """`others` were ranked by their files' signals alone."""
    groups: dict[str, list[dict[str, float]]] = {}
    file_scores = queries.signals[:, :, queries.names.index("FileScore")] * queries.prior
    coverages = queries.signals[:, :, queries.names.index("OwnCoverage")].max(1)
    for one, *evidence in zip(queries.asked, scores, file_scores, coverages, strict=True):
        groups.setdefault(one.group, []).append(judge(arranged(one.found, *evidence), one.label))
    for one in others:
        groups.setdefault(one.group, []).append(
            judge(one.found["files"], {"relevant": one.label["relevant"]})
        )
    print(title)
    for group, rows in groups.items():
        keys = dict.fromkeys(key for row in rows for key in row)
        means = (f"{key} {np.mean([row[key] for row in rows if key in row]):.3f}" for key in keys)
        print(f"  {group:12} {len(rows):4}", *means, sep="  ", flush=True)


def held_out(queries: Queries) -> Array:
    scores = np.zeros(queries.prior.shape)
    for fold in range(FOLDS):
        rows = queries.fold == fold
        weights = fit(queries, ~rows)[queries.shape[rows]]
        scores[rows] = np.einsum("qcs,qs->qc", queries.signals[rows], weights)
    return scores + KIND * np.log(queries.prior + 1e-30)


def standings(rerank: Array) -> Array:
    """Each reranked unit's distance from the lowest, in standard deviations."""
    known = np.ma.masked_invalid(rerank)
    return ((known - known.min(1, keepdims=True)) / (known.std(1, keepdims=True) + 1e-6)).filled(0)


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    header, asked = read([Path(name) for name in sys.argv[2:]])
    names, asked = header["signals"], [one for one in asked if one.label["relevant"]]
    queries = Queries(names, [one for one in asked if one.found["units"]])
    others = [one for one in asked if not one.found["units"]]
    Path(sys.argv[1]).write_text(written(fit(queries, queries.fold >= 0), names))
    scores = held_out(queries)
    report("Held out", queries, scores, others)
    if np.isfinite(queries.rerank).any():
        report("Reranked", queries, scores + RERANK * standings(queries.rerank), others)


if __name__ == "__main__":
    main()
