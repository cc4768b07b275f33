"""Train the query layer, which moves a query's vector towards the card that answers it.

Usage: fit_query_layer.py MODEL TABLE OUT CARDS.jsonl...

MODEL and the CARDS files are as for distil.py, and TABLE is what that wrote. The questions about
PACKAGE.jsonl are in asked/PACKAGE.tsv. It needs torch and transformers, and no GPU.
"""

from __future__ import annotations

import csv
import json
import random
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

import weights
from distil import Teacher, first_sentence, without_line
from word_table import DEVICE, DIMENSION, Table, Vocabulary

# These are the same in engine/crates/model/src/onnx/query_layer.rs.
WORDS, WORD_BYTES, MOST_WORDS = 3000, 12, 48
# Of each package, so many comments are asked too, against so many cards without theirs.
COMMENTS, BARE_CARDS = 300, 6000
EPOCHS, BATCH, RATE, DROPOUT, SHARPNESS = 3, 96, 1e-3, 0.1, 20.0
# The weight of staying near the code model's own vector.
ANCHOR = 1.0


@dataclass(frozen=True)
class Lesson:
    """Queries, each of which is to find its answers among all of `cards`."""

    cards: list[str]
    queries: list[str]
    answers: list[list[int]]


def lessons_of(file: Path) -> list[Lesson]:
    cards = [json.loads(line) for line in file.read_bytes().splitlines()]
    places: dict[tuple[str, str], list[int]] = {}
    for at, (path, _, _, _, source) in enumerate(cards):
        places.setdefault((path, source.split("\n")[0]), []).append(at)
    with (Path(__file__).parent / "asked" / f"{file.stem}.tsv").open(encoding="utf-8") as lines:
        asked = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    known = [one for one in asked if (one["path"], one["name"]) in places]
    print(f"{file.stem}: {len(known)} of {len(asked)} questions have their function", flush=True)
    questions = Lesson(
        [card[3] for card in cards],
        [one["question"] for one in known],
        [places[one["path"], one["name"]] for one in known],
    )
    code = [card for card in cards if card[1] and not card[0].endswith((".md", ".rst", ".adoc"))]
    sentences = [first_sentence(card[4]) for card in code[:BARE_CARDS]]
    some = [at for at, sentence in enumerate(sentences) if 5 <= len(sentence.split()) < 25]
    some = random.sample(some, min(COMMENTS, len(some)))
    comments = Lesson(
        [without_line(card[3], 2) for card in code[:BARE_CARDS]],
        [sentences[at] for at in some],
        [[at] for at in some],
    )
    return [lesson for lesson in (questions, comments) if lesson.queries]


def words_of(query: str) -> list[str]:
    words = re.findall("[A-Za-z]+", query)[:MOST_WORDS]
    return [word.lower()[:WORD_BYTES].ljust(WORD_BYTES) for word in words]


class Layer(nn.Module):  # type: ignore[misc]
    """It starts as one that changes nothing."""

    def __init__(self, lessons: list[Lesson]) -> None:
        super().__init__()
        counts = Counter(word for it in lessons for query in it.queries for word in words_of(query))
        self.words = sorted(word for word, _ in counts.most_common(WORDS))
        self.ids = {word: at for at, word in enumerate(self.words)}
        self.map = nn.Parameter(torch.zeros(DIMENSION, DIMENSION))
        self.bias = nn.Parameter(torch.zeros(DIMENSION))
        self.rows = nn.Parameter(torch.zeros(WORDS, DIMENSION))

    def forward(self, queries: list[str], vectors: Tensor, dropout: float = 0) -> Tensor:
        shares = torch.zeros(len(queries), WORDS)
        for row, query in zip(shares, queries, strict=True):
            known = [self.ids[word] for word in words_of(query) if word in self.ids]
            for word in known:
                row[word] += (random.random() >= dropout) / len(known) ** 0.5
        moves = functional.linear(functional.dropout(vectors, dropout), self.map, self.bias)
        return functional.normalize(vectors + moves + shares.to(DEVICE) @ self.rows, dim=1)


def embedded(lesson: Lesson, teacher: Teacher, table: Table, words: Vocabulary) -> list[Tensor]:
    """The vectors of its queries and of its cards."""
    queries = functional.normalize(teacher.embed(lesson.queries) - table.mean_query, dim=1)
    return [queries, torch.cat([*map(table.embed, words.encode(lesson.cards).split(4096))])]


def train(lessons: list[Lesson], vectors: list[list[Tensor]]) -> Layer:
    batches = []
    for _ in range(EPOCHS):
        some = [
            (number, batch.tolist())
            for number, lesson in enumerate(lessons)
            for batch in torch.randperm(len(lesson.queries)).split(BATCH)
        ]
        batches += random.sample(some, len(some))
    layer: Layer = Layer(lessons).to(DEVICE)
    optimizer = torch.optim.Adam(layer.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 20, 1 - step / len(batches))
    )
    for number, batch in batches:
        lesson, (queries, cards) = lessons[number], vectors[number]
        moved = layer([lesson.queries[at] for at in batch], queries[batch], DROPOUT)
        chances = (SHARPNESS * moved @ cards.T).softmax(1)
        is_answer = torch.zeros_like(chances)
        for row, at in zip(is_answer, batch, strict=True):
            row[lesson.answers[at]] = 1
        losses = ANCHOR * (1 - (moved * queries[batch]).sum(1)) - (chances * is_answer).sum(1).log()
        optimizer.zero_grad()
        torch.autograd.backward(losses.sum() / BATCH)
        optimizer.step()
        schedule.step()
    layer.requires_grad_(False)
    return layer


def main() -> None:
    if len(sys.argv) < 5:
        raise SystemExit(__doc__)
    random.seed(1)
    torch.manual_seed(1)
    teacher, (table, vocabulary) = Teacher(sys.argv[1]), Table.read(Path(sys.argv[2]))
    lessons = [lesson for name in sys.argv[4:] for lesson in lessons_of(Path(name))]
    layer = train(lessons, [embedded(lesson, teacher, table, vocabulary) for lesson in lessons])
    weights.write(Path(sys.argv[3]), [layer.bias], [layer.map, layer.rows], "".join(layer.words))


if __name__ == "__main__":
    main()
