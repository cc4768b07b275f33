"""Train the word table, which gives a card nearly the vector that the code model gives its source.

Usage: distil.py MODEL OUT CARDS.jsonl...

MODEL is ibm-granite/granite-embedding-small-english-r2 or a folder with it, and each CARDS file is
what `write-cards` printed for one package. It needs torch and transformers, and takes hours
without a GPU.
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from word_table import DEVICE, DIMENSION, HIDDEN, LISTS, PLACES, WIDTH, WORDS, Table, Vocabulary

TEACHER_TOKENS = 128
TEACHER_BATCH = 64 if DEVICE == "cpu" else 2048
BATCH = 4096
ASKINGS = ["{}", "{}", "{}", "Where does it {}?", "How does it {}?", "I want to {}", "code that {}"]


@dataclass(frozen=True)
class Recipe:
    steps: int = 8000
    rate: float = 4e-3
    dropout: float = 0.1
    sharpness: float = 20.0
    ranking: float = 0.3
    """The weight of ranking cards for a query as the teacher does."""
    pairs: float = 0.05
    """The weight of finding a function by its comment's first sentence, when that is hidden."""


@dataclass(frozen=True)
class Example:
    package: int
    lists: str
    source: str
    query: str
    is_pair: bool


class Teacher:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        floats = torch.float32 if DEVICE == "cpu" else torch.float16
        self.model = AutoModel.from_pretrained(name, dtype=floats).to(DEVICE).eval()
        self.model.requires_grad_(False)

    def embed(self, texts: list[str], tokens: int = TEACHER_TOKENS) -> Tensor:
        backend = self.tokenizer.backend_tokenizer
        backend.enable_truncation(tokens)
        backend.enable_padding(pad_id=self.tokenizer.pad_token_id)
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        vectors = torch.empty(len(texts), DIMENSION, device=DEVICE)
        for start in range(0, len(texts), TEACHER_BATCH):
            some = order[start : start + TEACHER_BATCH]
            encoded = backend.encode_batch_fast([" ".join(texts[at].split()) for at in some])
            ids = torch.from_numpy(np.array([one.ids for one in encoded])).to(DEVICE)
            states = self.model(
                input_ids=ids, attention_mask=ids != self.tokenizer.pad_token_id
            ).last_hidden_state
            vectors[some] = functional.normalize(states[:, 0].float(), dim=1)
        return vectors


def without_line(text: str, number: int) -> str:
    return "\n".join("" if at == number else line for at, line in enumerate(text.split("\n")))


def in_sentences(lists: str) -> str:
    scope, name, said, code = (line.split() for line in lists.split("\n"))
    parts = [
        scope + name,
        said[:26],
        [word for word in code if word not in scope + name + said[:26]],
    ]
    return ". ".join(" ".join(part) for part in parts if part)


def first_sentence(source: str) -> str:
    """That of a card's comment, less the name that it may open with. A short one does not count."""
    title, comment = f"{source}\n".split("\n")[:2]
    words = re.split(r"(?<=[a-z)])\.(?: |$)| [@:]\w", comment)[0].split()
    words = words[1:] if words and words[0].strip("():") in title.split() else words
    return " ".join(words) if len(words) >= 4 else ""


def examples(files: list[Path]) -> list[Example]:
    """Each card, and each commented one again without its comment."""
    found: dict[str, Example] = {}
    for package, file in enumerate(files):
        for _, _, _, lists, source in map(json.loads, file.read_bytes().splitlines()):
            sentence = first_sentence(source)
            query = sentence or " ".join(lists.split("\n")[1].split() + lists.split()[-3:])
            query = ASKINGS[len(found) % len(ASKINGS)].format(query[:1].lower() + query[1:])
            found.setdefault(lists, Example(package, lists, source, query, False))
            if sentence:
                bare = without_line(lists, 2)
                found.setdefault(bare, Example(package, bare, without_line(source, 1), query, True))
    return list(found.values())


def commonest(cards: list[Example]) -> list[str]:
    """The words that most packages use most. One package's jargon is of no use."""
    counts = Counter((card.package, word) for card in cards for word in set(card.lists.split()))
    worth: dict[str, float] = {}
    for (_, word), count in counts.items():
        if word.isascii() and len(word) > 1:
            worth[word] = worth.get(word, 0) + count**0.25
    return sorted(sorted(worth, key=lambda word: (-worth[word], word))[:WORDS])


class Student(nn.Module):  # type: ignore[misc]
    def __init__(self, meanings: Tensor) -> None:
        """`meanings` has the teacher's vector for each word, near which rare words stay."""
        super().__init__()
        self.meanings = functional.normalize(meanings - meanings.mean(0), dim=1) * DIMENSION**0.5
        self.narrow = nn.Linear(DIMENSION, WIDTH, bias=False)
        self.own = nn.Parameter(torch.zeros(WORDS, WIDTH))
        self.places = nn.Parameter(torch.zeros(LISTS * PLACES))
        self.hidden = nn.Linear(LISTS * WIDTH, HIDDEN)
        self.output = nn.Linear(LISTS * WIDTH + HIDDEN, DIMENSION)

    def table(self, lessons: Lessons) -> Table:
        return Table(
            lessons.query_mean,
            lessons.source_mean,
            self.places.exp(),
            self.hidden.bias,
            self.output.bias,
            self.narrow(self.meanings) + 3 * self.own,
            self.hidden.weight,
            self.output.weight,
        )


class Lessons:
    def __init__(self, teacher: Teacher, cards: list[Example]) -> None:
        self.vocabulary = Vocabulary(commonest(cards))
        self.meanings = teacher.embed(self.vocabulary.words)
        self.codes = self.vocabulary.encode([card.lists for card in cards])
        # Source suits queries in a comment's words, and plain words suit questions.
        sources = teacher.embed([card.source for card in cards])
        self.source_mean = sources.mean(0)
        sources += teacher.embed([in_sentences(card.lists) for card in cards], 64)
        queries = teacher.embed([card.query for card in cards], 48)
        # All that the teacher says shares one large component, which would take most bits.
        self.query_mean = queries.mean(0)
        self.sources = functional.normalize(sources - sources.mean(0), dim=1)
        self.queries = functional.normalize(queries - self.query_mean, dim=1)
        self.is_pair = torch.tensor([card.is_pair for card in cards], device=DEVICE)
        self.packages = torch.tensor([card.package for card in cards], device=DEVICE)

    def batches(self) -> list[Tensor]:
        """Runs of cards from one package, so that they are hard to tell apart."""
        order = (self.packages + torch.rand(len(self.packages), device=DEVICE)).argsort()
        runs = order[: len(order) // BATCH * BATCH].view(-1, BATCH // 4)
        return list(runs[torch.randperm(len(runs))].view(-1, BATCH))


def train(lessons: Lessons, recipe: Recipe) -> Student:
    torch.manual_seed(1)
    torch.set_float32_matmul_precision("high")
    student: Student = Student(lessons.meanings).to(DEVICE)
    optimizer = torch.optim.AdamW(student.parameters(), recipe.rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.rate, recipe.steps, pct_start=0.05
    )
    batches: list[Tensor] = []
    for _ in range(recipe.steps):
        batches = batches or lessons.batches()
        batch = batches.pop()
        vectors = student.table(lessons).embed(lessons.codes[batch], recipe.dropout)
        sources = lessons.sources[batch]
        queries, is_pair = recipe.sharpness * lessons.queries[batch], lessons.is_pair[batch]
        chances = (queries @ vectors.T).log_softmax(1)
        loss = 1 - (vectors * sources).sum(1).mean()
        loss -= recipe.ranking * ((queries @ sources.T).softmax(1) * chances).sum(1).mean()
        loss -= recipe.pairs * (chances.diagonal() * is_pair).sum() / is_pair.sum().clamp(min=1)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    student.eval().requires_grad_(False)
    return student


def main() -> None:
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    lessons = Lessons(Teacher(sys.argv[1]), examples([Path(name) for name in sys.argv[3:]]))
    train(lessons, Recipe()).table(lessons).write(Path(sys.argv[2]), lessons.vocabulary)


if __name__ == "__main__":
    main()
