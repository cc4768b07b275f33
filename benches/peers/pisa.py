"""PISA as a worker of the peer benchmark. It indexes FOLDER/units.tsv.

Only the compiled module of `pyterrier-pisa` is loaded, so none of its wrapper's time counts.
"""

import ctypes
import importlib.util
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

# What it is tried with: an algorithm, and whether its scores are computed beforehand, in 8 bits.
SETTINGS = [
    (algorithm, is_quantized)
    for algorithm in ("maxscore", "block_max_wand", "block_max_maxscore")
    for is_quantized in (False, True)
]


def load() -> Any:
    ctypes.CDLL(f"{sys.prefix}/lib/libtbb.so.2", ctypes.RTLD_GLOBAL)
    package = importlib.util.find_spec("pyterrier_pisa")
    assert package and package.origin
    path = next(Path(package.origin).parent.glob("_pisathon.*.so"))
    spec = importlib.util.spec_from_file_location("_pisathon", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main() -> None:
    # PISA prints its progress.
    replies = os.fdopen(os.dup(1), "w")
    sys.stderr = os.fdopen(os.dup(2), "w")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    pisa, folder = load(), Path(sys.argv[1])
    (folder / "pisa").mkdir()
    index = str(folder / "pisa")
    pisa.index(str(folder / "units.tsv"), index, "", 100_000, 1)
    contexts = [pisa.RetrievalContext() for _ in range(2)]
    for quantize, context in enumerate(contexts):
        options = {"quantize": quantize, "bm25_k1": 1.2, "bm25_b": 0.75}
        pisa.prepare_index(context, index, "block_simdbp", "bm25", "", **options)
    for request in map(json.loads, sys.stdin):
        queries = list(enumerate(dict.fromkeys(terms, 1.0) for terms in request["queries"]))
        kinds = {"qidxs": np.int32, "docnos": object, "ranks": np.int32, "scores": np.float32}
        results = {f"result_{name}": np.empty(10 * len(queries), it) for name, it in kinds.items()}
        (algorithm, is_quantized), start = request["setting"], time.perf_counter()
        context = contexts[is_quantized]
        found = pisa.retrieve(context, algorithm, queries, k=10, pretokenised=True, **results)
        reply = {"seconds": time.perf_counter() - start, "found": found}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
