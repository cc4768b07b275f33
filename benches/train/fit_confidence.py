"""Fit the model of weak matches, and score it with repositories left out.

Usage: fit_confidence.py confidence.txt GROUP/CORPUS.jsonl...

Each dump is the output of the `signals` example with `rerank`, for a set in which some queries have
no answer. Needs numpy.
"""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from dumps import FOLDS, Asked, read, written

Array = Any
RERANKER = {"IsReranked", "RerankedLikeness"}
OF_CARDS = {"UnitLikeness", "FileLikeness"}
OF_BOTH = {"Agreement", "MissingMeaning"} | RERANKER
OF_NEITHER = {"Size", "IsReport", "IsLine", "Always"}
# Whether each way of searching has a clue, in the order of the table.
WAYS = {
    "hybrid": lambda clue: True,
    "keyword": lambda clue: clue not in OF_CARDS | OF_BOTH,
    "semantic": lambda clue: clue in OF_CARDS | OF_NEITHER,
}
# How much worse it is to flag a query that has an answer than to pass one that has none.
# Whoever pastes a report has nearly always come to the right repository.
ALARM_COST = {"Symbol": 1.3, "Question": 1.2, "Line": 1.3, "Report": 2.5}
# Whoever asks a question often wants to know whether there is such code at all. Only with every
# clue can it be flagged so readily, and still pass most that have an answer.
HYBRID_COST = ALARM_COST | {"Question": 0.55}
# The weights for questions and for the rest are each drawn towards those of all queries.
RIDGE, SHAPE_RIDGE = 0.15, 0.3


def is_question(one: Asked) -> bool:
    return bool(one.found["shape"] == "Question")


def regress(clues: Array, answered: Array, share: Array, towards: Array, ridge: float) -> Array:
    """Logistic regression, by Newton's method."""
    weights, ridges = towards.copy(), np.diag([ridge] * (len(towards) - 1) + [1e-6])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-clues @ weights))
        slope = clues.T @ (share * (chance - answered)) + ridges @ (weights - towards)
        curve = (clues.T * share * chance * (1 - chance)) @ clues + ridges
        weights -= np.linalg.solve(curve, slope)
    return weights


def fit(asked: list[Asked], names: list[str], way: str) -> tuple[Array, Array]:
    """The weights for questions, and for the rest."""
    counts = Counter((one.group, bool(one.label["relevant"])) for one in asked)
    asked = [one for one in asked if one.found["clues"]]
    clues = np.array([one.found["clues"] for one in asked]) * list(map(WAYS[way], names))
    answered = np.array([bool(one.label["relevant"]) for one in asked])
    # Within a group each outcome counts the same, and a group counts by its queries with no answer.
    share = np.array(
        [counts[one.group, False] / counts[one.group, bool(one.label["relevant"])] for one in asked]
    )
    costs = HYBRID_COST if way == "hybrid" else ALARM_COST
    share *= np.where(answered, [costs[one.found["shape"]] for one in asked], 1)
    # Each query counts once as it is, and once as it would be with `rerank: false`.
    clues = np.concatenate([clues, clues * [name not in RERANKER for name in names]])
    answered, share = np.tile(answered, 2), np.tile(share / 2, 2)
    common = regress(clues, answered, share, np.zeros(len(names)), RIDGE)
    rows = np.tile([is_question(one) for one in asked], 2)
    first, second = (
        regress(clues[some], answered[some], share[some], common, SHAPE_RIDGE)
        for some in (rows, ~rows)
    )
    return first, second


def is_flagged(one: Asked, weights: tuple[Array, Array]) -> bool:
    if not one.found["clues"]:
        return not one.found["is_strong"]
    return bool(weights[not is_question(one)] @ one.found["clues"] <= 0)


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    header, asked = read([Path(name) for name in sys.argv[2:]])
    names = header["clues"]
    fitted = np.array([fit(asked, names, way) for way in WAYS])
    Path(sys.argv[1]).write_text(written(np.concatenate([fitted[:, 0], fitted[:, 1]]), names))
    for way in WAYS:
        folds = [fit([it for it in asked if it.fold != fold], names, way) for fold in range(FOLDS)]
        flags: dict[tuple[str, bool], list[bool]] = {}
        for one in asked:
            flags.setdefault((one.group, bool(one.label["relevant"])), []).append(
                is_flagged(one, folds[one.fold])
            )
        print(way)
        for (group, is_answered), some in sorted(flags.items()):
            outcome = "with an answer" if is_answered else "with none"
            print(f"  {group:12} {outcome}: {np.mean(some):.2f} of {len(some)} flagged")


if __name__ == "__main__":
    main()
