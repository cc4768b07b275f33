"""Embedding beside onnxruntime from Python, on one thread."""

import json
import os
import urllib.request
from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

import code_model
from code_model import Array
from harness import Bench, Json, interleaved, seconds, started

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
MINI_LM_EXPORT = "Xenova/all-MiniLM-L6-v2"
CARD_TOKENS = 48
BATCH = 16


def published(bench: Bench, model: str, name: str) -> Path:
    path = bench.scratch / model / name
    if not path.exists():
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
        content = urllib.request.urlopen(f"{hub}/{model}/resolve/main/{name}").read()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def card_tokenizer(file: Path) -> tokenizers.Tokenizer:
    # The file may pad every card.
    settings: Json = {**json.loads(file.read_text()), "padding": None}
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(settings))
    tokenizer.enable_truncation(CARD_TOKENS)
    return tokenizer


def peer(graph: bytes, tokenizer_file: Path) -> Callable[[list[str]], Array]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, tokenizer = (
        onnxruntime.InferenceSession(graph, options),
        card_tokenizer(tokenizer_file),
    )
    names = [it.name for it in session.get_inputs()]

    def batched(cards: list[str]) -> Array:
        """In batches of one length, so that nothing is padded. Returns the last one's states."""
        encoded = sorted((list(tokenizer.encode(card).ids) for card in cards), key=len)
        assert len(cards) == 1 or len(encoded[0]) < len(encoded[-1]) <= CARD_TOKENS
        for rows in (np.array(list(group)) for _, group in groupby(encoded, len)):
            for ids in np.split(rows, range(BATCH, len(rows), BATCH)):
                inputs = {
                    "input_ids": ids,
                    "attention_mask": 0 * ids + 1,
                    "token_type_ids": 0 * ids,
                }
                states = session.run(None, {name: inputs[name] for name in names})[0]
        return states[-1]

    return batched


def embed(bench: Bench) -> None:
    """`embed` is for the default model, and `embed_minilm` for one that has a usual ONNX export."""
    own = partial(published, bench, code_model.NAME)
    export = partial(published, bench, MINI_LM_EXPORT)
    models = {
        "embed": (
            code_model.NAME,
            peer(
                code_model.graph(own("model.safetensors"), own("config.json")),
                own("tokenizer.json"),
            ),
        ),
        "embed_minilm": (
            MINI_LM,
            peer(export("onnx/model_quantized.onnx").read_bytes(), export("tokenizer.json")),
        ),
    }
    with started([bench.worker, "worker", bench.index, bench.scratch]) as ours:

        def by_winze(model: str) -> float:
            return float(ours.ask(do="embed", model=model, texts=cards)["seconds"])

        cards = ours.ask(do="cards")[:500]
        for key, (model, theirs) in models.items():
            own_vector = ours.ask(do="embed", model=model, texts=cards[:1])["found"]
            states = theirs(cards[:1])
            pooled = states[0] if model == code_model.NAME else states.sum(0)
            cosine = pooled @ own_vector / np.linalg.norm(pooled)
            assert cosine > 0.95, f"the peer runs another model: the cosine is {cosine}"
            rivals = {
                "winze": partial(by_winze, model),
                "onnxruntime": partial(seconds, theirs, cards),
            }
            times = interleaved(rivals, 3)
            each = (f"{name} {len(cards) / took:.0f} cards/s" for name, took in times.items())
            bench.record(
                key,
                times["onnxruntime"] / times["winze"],
                ", ".join(each) + f"; cosine {cosine:.3f}",
            )
