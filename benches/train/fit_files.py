"""Fit the weights of a file's signals, for weights.rs, and say what each is worth.

Usage: fit_files.py DUMP.jsonl...

Each dump is the output of the `signals` example, with `files`, for one labelled set. Needs numpy.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
SHAPES = ["Symbol", "Question", "Line", "Report"]
FOLDS = 4
# A set with fewer queries is averaged with the other small ones, and is left out as a whole.
LARGE_SET = 100
SMALL = "small sets"
CANDIDATES = 100
FAMILIES = {
    "units": ["Unit", "Units", "Coverage", "UnitBody"],
    "names and definitions": ["Name", "Defines", "Definitions", "NameBody", "DefinitionsBody"],
    "whole file": ["File", "FileCoverage", "FileBody"],
    "path": ["Path", "FileName", "Folder", "PathBody", "Mention"],
    "size and shallowness": ["Size", "Shallowness"],
    "a report's body": ["UnitBody", "NameBody", "DefinitionsBody", "FileBody", "PathBody"],
    "unit cards": ["Card", "Cards"],
    "file cards": ["FileCard"],
    "all vectors": ["Card", "Cards", "FileCard"],
}


@dataclass
class Case:
    source: str
    row: str
    fold: int
    shape: str
    wanted: int
    signals: Array
    prior: Array
    leads: Array
    relevant: Array


def load(paths: list[Path]) -> tuple[list[str], list[Case]]:
    names, cases = [], []
    for number, path in enumerate(paths):
        header, *lines = map(json.loads, path.read_text().splitlines())
        names = header["signals"]
        names = names[: names.index("OwnText")]
        is_large = len(lines) >= LARGE_SET
        for place, (line, found) in enumerate(lines):
            files = found["files"]
            signals = [file["signals"] for file in files]
            case = Case(
                source=path.stem,
                row=path.stem if is_large else SMALL,
                fold=(place if is_large else number) % FOLDS,
                shape=found["shape"],
                wanted=len(line["relevant"]),
                signals=np.array(signals, np.float32).reshape(-1, len(names)),
                prior=np.array([file["prior"] for file in files], np.float32),
                leads=np.array([file["leads"] for file in files], bool),
                relevant=np.array([file["path"] in line["relevant"] for file in files], bool),
            )
            cases.append(case)
    return names, cases


def fit(cases: list[Case], used: Array, towards: Array) -> Array:
    """Weights, none negative, that give the relevant files the most of a softmax over each pool."""
    cases = [case for case in cases if case.relevant[:CANDIDATES].any()]
    signals = np.zeros((len(cases), CANDIDATES, len(used)), np.float32)
    target, padding = np.zeros(signals.shape[:2], np.float32), np.full(signals.shape[:2], -1e9)
    for number, case in enumerate(cases):
        count = min(CANDIDATES, len(case.prior))
        signals[number, :count] = (case.signals * case.prior[:, None])[:count]
        target[number, :count], padding[number, :count] = case.relevant[:count], 0
    used = used * signals.any((0, 1))
    # Each row of the results counts the same, however many queries it has.
    rows = [case.row for case in cases]
    share = np.array([1 / max(rows.count(row), LARGE_SET) for row in rows], np.float32)
    share, target = share / share.sum(), target / target.sum(1, keepdims=True)
    flat, weights, moment, steps = signals.reshape(-1, len(used)), towards * used, 0, 80
    for _ in range(steps):
        scores = (flat @ weights.astype(np.float32)).reshape(target.shape) + padding
        odds = np.exp(scores - scores.max(1, keepdims=True))
        error = (odds / odds.sum(1, keepdims=True) - target) * share[:, None]
        moment = 0.8 * moment + error.astype(np.float32).ravel() @ flat + 0.01 * (weights - towards)
        weights = np.maximum(weights - 0.8 * moment, 0) * used
    return weights


def fit_shapes(cases: list[Case], used: Array) -> dict[str, Array]:
    """Each shape's weights are drawn towards those of all queries together."""
    common = fit(cases, used, np.zeros(len(used)))
    shapes = {shape: [case for case in cases if case.shape == shape] for shape in SHAPES}
    return {
        shape: fit(some, used, common / 2) if some else common for shape, some in shapes.items()
    }


def ndcg(case: Case, weights: Array, by_kind: bool) -> float:
    scores = case.signals @ weights * (case.prior if by_kind else 1) + 1000 * case.leads
    ranks = np.flatnonzero(case.relevant[np.argsort(-scores, kind="stable")][:10])
    return float(
        (1 / np.log2(ranks + 2)).sum() / (1 / np.log2(np.arange(case.wanted)[:10] + 2)).sum()
    )


def held_out(cases: list[Case], used: Array, by_kind: bool = True) -> dict[str, float]:
    """NDCG@10 of each row, with every query ranked by weights fitted without it."""
    folds = [fit_shapes([c for c in cases if c.fold != fold], used) for fold in range(FOLDS)]
    rows: dict[str, dict[str, list[float]]] = {}
    for case in cases:
        scores = rows.setdefault(case.row, {}).setdefault(case.source, [])
        scores.append(ndcg(case, folds[case.fold][case.shape], by_kind))
    return {row: float(np.mean([np.mean(s) for s in sets.values()])) for row, sets in rows.items()}


def main() -> None:
    names, cases = load([Path(name) for name in sys.argv[1:]])
    answerable, every = [case for case in cases if case.wanted], np.ones(len(names))
    weights = fit_shapes(answerable, every)
    for number, name in enumerate(names):
        print(f"{name + ' =>':19} [{', '.join(f'{weights[s][number]:.2f}' for s in SHAPES)}],")

    whole = held_out(answerable, every)
    print("\nNDCG@10, held out:", ", ".join(f"{row} {value:.3f}" for row, value in whole.items()))
    for family, members in [*FAMILIES.items(), ("the kind of file", [])]:
        used = np.array([name not in members for name in names])
        rows = held_out(answerable, used, by_kind=bool(members))
        print(f"| {family} |", *(f"{rows[row] - whole[row]:+.3f} |" for row in whole), flush=True)


if __name__ == "__main__":
    main()
