"""Reads what the `signals` example printed. A dump lies at GROUP/CORPUS.jsonl."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FOLDS = 5


@dataclass
class Asked:
    group: str
    corpus: str
    fold: int
    label: Json
    found: Json


def repository(path: Path) -> str:
    """`pytest-5.4.1` and `pytest-bare` are both of the repository `pytest`."""
    return re.sub(r"-(bare|[\d.]+)$", "", path.stem)


def read(paths: list[Path]) -> tuple[dict[str, list[str]], list[Asked]]:
    """The names of the signals and clues, and every query. A repository's are in one fold."""
    lines = {path: path.read_bytes().splitlines() for path in paths}
    sizes: dict[str, int] = {}
    for path in paths:
        sizes[repository(path)] = sizes.get(repository(path), 0) + min(len(lines[path]), 60)
    folds = {
        name: at % FOLDS
        for at, name in enumerate(sorted(sizes, key=lambda name: (-sizes[name], name)))
    }
    asked = [
        Asked(path.parent.name, path.stem, folds[repository(path)], *json.loads(line))
        for path in paths
        for line in lines[path][1:]
    ]
    return json.loads(lines[paths[0]][0]), asked


def written(weights: Any, names: list[str]) -> str:
    """A table for the engine, with a column for each row of `weights`."""
    rows = zip(names, weights.T + 0.0, strict=True)
    return "".join(
        f"{name:16}" + "".join(f"{weight:7.2f}" for weight in row) + "\n" for name, row in rows
    )
