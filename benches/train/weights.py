"""The files of weights that engine/crates/model/src/onnx/trained.rs reads."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor


def write(path: Path, vectors: list[Tensor], matrices: list[Tensor], text: str) -> None:
    scales = [matrix.abs().amax(1).clamp(min=1e-12) / 127 for matrix in matrices]
    codes = [
        (matrix / scale[:, None]).round().flatten()
        for matrix, scale in zip(matrices, scales, strict=True)
    ]
    path.write_bytes(
        torch.cat(vectors + scales).cpu().numpy().astype("<f4").tobytes()
        + torch.cat(codes).cpu().numpy().astype("i1").tobytes()
        + text.encode()
    )


def read(
    path: Path, lengths: list[int], shapes: list[tuple[int, int]]
) -> tuple[list[Tensor], list[Tensor], str]:
    data = bytearray(path.read_bytes())
    counts, sizes = lengths + [rows for rows, _ in shapes], [rows * width for rows, width in shapes]
    floats = torch.frombuffer(data, dtype=torch.float32, count=sum(counts)).split(counts)
    codes = torch.frombuffer(data, dtype=torch.int8, offset=4 * sum(counts), count=sum(sizes))
    matrices = [
        matrix.view(len(scales), -1) * scales[:, None]
        for matrix, scales in zip(codes.split(sizes), floats[len(lengths) :], strict=True)
    ]
    return list(floats[: len(lengths)]), matrices, data[4 * sum(counts) + sum(sizes) :].decode()
