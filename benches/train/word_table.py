"""The word table, as engine/crates/model/src/onnx/table.rs runs it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import weights

WORDS, WIDTH, HIDDEN, DIMENSION = 24_000, 256, 1024, 384
LISTS, PLACES, MOST_PIECES = 4, 96, 144
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Vocabulary:
    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.ids = {word: at for at, word in enumerate(words)}
        self.pieces = cache(self.split)

    def split(self, word: str) -> list[int]:
        """The longest known words that it is made of, from the left."""
        if len(word) < 2:
            return []
        end = next((end for end in range(len(word), 1, -1) if word[:end] in self.ids), 0)
        return [self.ids[word[:end]], *self.split(word[end:])] if end else self.split(word[1:])

    def encode(self, cards: list[str]) -> Tensor:
        """For each piece of each card, its id and its place in one number. -1 pads."""
        rows = np.full((len(cards), MOST_PIECES), -1, np.int32)
        for row, card in zip(rows, cards, strict=True):
            codes = []
            for number, line in enumerate(card.split("\n")):
                ids = [piece for word in line.split() for piece in self.pieces(word)][:PLACES]
                codes += [
                    (number * PLACES + place) * WORDS + piece for place, piece in enumerate(ids)
                ]
            row[: len(codes)] = codes[:MOST_PIECES]
        return torch.from_numpy(rows).to(DEVICE)


@dataclass(frozen=True)
class Table:
    mean_query: Tensor
    mean_source: Tensor
    places: Tensor
    hidden_bias: Tensor
    output_bias: Tensor
    words: Tensor
    hidden: Tensor
    output: Tensor

    @staticmethod
    def read(path: Path) -> tuple[Table, Vocabulary]:
        vectors, matrices, text = weights.read(
            path,
            [DIMENSION, DIMENSION, LISTS * PLACES, HIDDEN, DIMENSION],
            [(WORDS, WIDTH), (HIDDEN, LISTS * WIDTH), (DIMENSION, LISTS * WIDTH + HIDDEN)],
        )
        return Table(*(part.to(DEVICE) for part in vectors + matrices)), Vocabulary(text.split())

    def write(self, path: Path, vocabulary: Vocabulary) -> None:
        parts = list(vars(self).values())
        weights.write(path, parts[:-3], parts[-3:], " ".join(vocabulary.words))

    def embed(self, codes: Tensor, dropout: float = 0) -> Tensor:
        card, at = ((codes >= 0) & (torch.rand(codes.shape, device=DEVICE) >= dropout)).nonzero(
            as_tuple=True
        )
        place, word = codes[card, at] // WORDS, codes[card, at] % WORDS
        counts = torch.bincount(card * LISTS + place // PLACES, minlength=len(codes) * LISTS)
        of_places = functional.embedding(place, self.places[:, None])[:, 0]
        sums = functional.embedding_bag(
            word, self.words, counts.cumsum(0) - counts, mode="sum", per_sample_weights=of_places
        )
        pooled = (sums / counts.clamp(min=1).sqrt()[:, None]).view(len(codes), -1)
        hidden = functional.linear(pooled, self.hidden, self.hidden_bias).relu()
        both = torch.cat([pooled, functional.dropout(hidden, dropout)], 1)
        return functional.normalize(functional.linear(both, self.output, self.output_bias), dim=1)
