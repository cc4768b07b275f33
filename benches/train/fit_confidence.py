"""Fit the model of weak matches, and score it with repositories left out.

Usage: fit_confidence.py GROUP/CORPUS.jsonl...

Each dump is the output of the `signals` example, for a set in which some queries have no answer.
It prints the rows for engine/src/search/rank/weights.rs. Needs numpy.
"""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from dumps import FOLDS, Asked, read

Array = Any
CARDS, WORDS, SCORE, ALWAYS = [0, 1], [2, 3, 5, 6, 8, 9, 10], [4], [7, 11, 12, 13]
# The measures that each way of searching has, in the order of the table.
WAYS = {
    "hybrid": CARDS + WORDS + SCORE + ALWAYS,
    "keyword": WORDS + ALWAYS,
    "semantic": CARDS + ALWAYS,
}
# How much worse it is to flag a query that has an answer than to pass one that has none.
# Whoever pastes a report has nearly always come to the right repository.
ALARM_COST, ALARM_COST_OF_REPORT = 1.3, 2.5
RIDGE = 0.1


def fit(asked: list[Asked], columns: list[int]) -> Array:
    """Logistic regression of having an answer on the measures, by Newton's method."""
    counts = Counter((one.group, bool(one.label["relevant"])) for one in asked)
    asked = [one for one in asked if one.found["measures"]]
    measures = np.array([one.found["measures"] for one in asked])
    measures *= [at in columns for at in range(measures.shape[1])]
    answered = np.array([bool(one.label["relevant"]) for one in asked])
    # Within a group each outcome counts the same, and a group counts by its queries with no answer.
    share = np.array(
        [counts[one.group, False] / counts[one.group, bool(one.label["relevant"])] for one in asked]
    )
    is_report = [one.found["shape"] == "Report" for one in asked]
    share *= np.where(answered, np.where(is_report, ALARM_COST_OF_REPORT, ALARM_COST), 1)
    weights, ridge = (
        np.zeros(measures.shape[1]),
        np.diag([RIDGE] * (measures.shape[1] - 1) + [1e-6]),
    )
    for _ in range(20):
        chance = 1 / (1 + np.exp(-measures @ weights))
        slope = measures.T @ (share * (chance - answered)) + ridge @ weights
        weights -= np.linalg.solve(
            (measures.T * share * chance * (1 - chance)) @ measures + ridge, slope
        )
    return weights


def is_flagged(one: Asked, weights: Array) -> bool:
    return (
        bool(weights @ one.found["measures"] <= 0)
        if one.found["measures"]
        else not one.found["is_strong"]
    )


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    _, asked = read([Path(name) for name in sys.argv[1:]])
    for way, columns in WAYS.items():
        print(f"{way}: [{', '.join(f'{weight + 0.0:.2f}' for weight in fit(asked, columns))}]")
        folds = [fit([one for one in asked if one.fold != fold], columns) for fold in range(FOLDS)]
        flags: dict[tuple[str, bool], list[bool]] = {}
        for one in asked:
            flags.setdefault((one.group, bool(one.label["relevant"])), []).append(
                is_flagged(one, folds[one.fold])
            )
        for (group, is_answered), some in sorted(flags.items()):
            outcome = "with an answer" if is_answered else "with none"
            print(f"  {group:12} {outcome}: {np.mean(some):.2f} of {len(some)} flagged")


if __name__ == "__main__":
    main()
