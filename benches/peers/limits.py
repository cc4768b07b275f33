"""Each hot loop beside what the machine could do at best. A share of 1 is the limit."""

from statistics import geometric_mean

from embedding import MINI_LM, MINI_LM_EXPORT, card_tokenizer, published
from harness import Bench, started
from text import PATTERNS

# MiniLM: six layers, each with four square matrices and two four times as wide.
MULTIPLY_ADDS_A_TOKEN = 6 * 12 * 384 * 384
# A bit for each dimension, and two floats.
SKETCH_BYTES = 384 // 8 + 8


def limits(bench: Bench) -> None:
    def record(key: str, ours: float, limit: float, unit: str, scale: float) -> None:
        detail = f"{ours * scale:.3g} {unit}; the limit is {limit * scale:.3g}"
        bench.record(f"limit_{key}", limit / ours, detail)

    with started([bench.worker, "worker", bench.index, bench.scratch]) as worker:
        found = worker.ask(do="limits", query=bench.queries[0], texts=PATTERNS)
        byte = found["byte"]
        print(f"Memory streams at {1e-9 / byte:.1f} GB/s.")
        record("sketch", found["sketch_row"], SKETCH_BYTES * byte, "ns a vector", 1e9)
        ours, limit = found["scattered_row"]
        record("scattered", ours, limit, "ns a vector", 1e9)
        ours, limit = map(geometric_mean, zip(*found["text_byte"], strict=True))
        record("regex", ours, limit, "ms a gigabyte", 1e12)

        queries = worker.ask(do="terms", texts=bench.queries)
        runs = [worker.ask(do="bm25", queries=queries) for _ in range(5)]
        ours = min(run["seconds"] for run in runs) / len(queries)
        lists = worker.ask(do="postings", queries=queries)
        print(f"A query's lists hold {lists['postings'] / len(queries):.0f} postings.")
        record("bm25", ours, lists["bytes"] / len(queries) * byte, "µs a query", 1e6)

        if found["multiply_add"]:
            cards = worker.ask(do="cards")[:1000]
            tokenizer = card_tokenizer(published(bench, MINI_LM_EXPORT, "tokenizer.json"))
            tokens = sum(len(tokenizer.encode(card).ids) for card in cards)
            runs = [worker.ask(do="embed", model=MINI_LM, texts=cards) for _ in range(3)]
            ours = min(run["seconds"] for run in runs)
            limit = tokens * MULTIPLY_ADDS_A_TOKEN * found["multiply_add"]
            record("embed", ours, limit, "ms a card", 1e3 / len(cards))
