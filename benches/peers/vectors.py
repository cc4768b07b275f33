"""Vector search beside SymphonyQG, faiss, hnswlib and usearch."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import faiss
import hnswlib
import numpy as np
import rabitqlib
import usearch.index

import chart
from harness import Bench, Json, Lines, interleaved, seconds, started

VECTORS = 200_000
RECALL = 0.95
EFFORTS = [round(20 * 1.07**step) for step in range(56)]
SHARES = [0.001, 0.01, 0.1, 0.5]

Array = Any
# Searches for every query with some effort: the seconds that it took, and the ids that it found.
Search = Callable[[int], tuple[float, Array]]


@contextmanager
def exported(bench: Bench) -> Iterator[tuple[Lines, Array, Array]]:
    """winze's worker, the card vectors and the query vectors."""
    with (
        tempfile.TemporaryDirectory(dir=bench.scratch) as folder,
        started([bench.worker, "worker", bench.index, folder]) as ours,
    ):
        dimension = ours.ask(do="export_vectors", texts=bench.queries, count=VECTORS)["dimension"]
        names = [f"{folder}/{name}.f32" for name in ("vectors", "queries")]
        cards, queries = (np.fromfile(name, "<f4").reshape(-1, dimension) for name in names)
        yield ours, cards, queries


def timed(work: Callable[[], Array]) -> tuple[float, Array]:
    start = time.perf_counter()
    found = work()
    return time.perf_counter() - start, found


def ours_nearest(ours: Lines, rows: range, beam: int | None) -> tuple[float, Array]:
    reply = ours.ask(do="nearest", rows=[rows.start, rows.stop], beam=beam)
    return reply["seconds"], reply["found"]


def exact(cards: Array, queries: Array, rows: range) -> Array:
    return rows.start + np.argpartition(-queries @ cards[rows.start : rows.stop].T, 10)[:, :10]


def recall(found: Array, truth: Array) -> float:
    return float(np.mean([len(set(a) & set(b)) / 10 for a, b in zip(found, truth, strict=True)]))


def sweep(search: Search, truth: Array, until: float) -> list[tuple[int, float, float]]:
    """Effort, recall and seconds, for growing effort until recall reaches `until`."""
    points: list[tuple[int, float, float]] = []
    for step, effort in enumerate(EFFORTS):
        # Only close to the recall that is compared does every step count.
        if step % 4 and not (points and RECALL - 0.025 < points[-1][1] < RECALL):
            continue
        took, found = search(effort)
        points.append((effort, recall(found, truth), took))
        if points[-1][1] >= until:
            break
    return points


def at_recall(search: Search, points: list[tuple[int, float, float]]) -> Callable[[], float]:
    """Times the least effort that reaches the recall."""
    enough = [effort for effort, reached, _ in points if reached >= RECALL]
    return lambda: search(enough[0])[0] if enough else float("inf")


def hnsw(bench: Bench) -> None:
    with exported(bench) as (ours, cards, queries):
        dimension, every = cards.shape[1], range(VECTORS)
        faiss.omp_set_num_threads(2)
        sq8 = (faiss.ScalarQuantizer.QT_8bit, 16, faiss.METRIC_INNER_PRODUCT)
        graph = faiss.IndexHNSWSQ(dimension, *sq8)
        graph.hnsw.efConstruction = 100
        lib = hnswlib.Index("ip", dimension)
        lib.init_index(VECTORS, M=16, ef_construction=100)
        unum = usearch.index.Index(
            ndim=dimension, metric="ip", dtype="f16", connectivity=16, expansion_add=100
        )
        symphony = rabitqlib.SymqgIndex(dimension, nbits=8, metric="ip", seed=1)
        built = ours.ask(do="build")
        builds = {
            "winze": built["seconds"],
            "SymphonyQG": seconds(symphony.add, cards, num_threads=2),
            "faiss": seconds(graph.train, cards) + seconds(graph.add, cards),
            "hnswlib": seconds(lib.add_items, cards, num_threads=2),
            "usearch": seconds(unum.add, np.arange(VECTORS), cards, threads=2),
        }
        faiss.omp_set_num_threads(1)

        def by_faiss(effort: int, **options: Json) -> tuple[float, Array]:
            settings = faiss.SearchParametersHNSW(efSearch=effort, **options)
            return timed(lambda: graph.search(queries, 10, params=settings)[1])

        def by_hnswlib(effort: int) -> tuple[float, Array]:
            lib.set_ef(effort)
            return timed(lambda: lib.knn_query(queries, 10, num_threads=1)[0])

        def by_usearch(effort: int) -> tuple[float, Array]:
            unum.expansion_search = effort
            return timed(lambda: unum.search(queries, 10, threads=1).keys)

        def by_symphony(effort: int) -> tuple[float, Array]:
            return timed(lambda: symphony.search(queries, 10, effort, num_threads=1)[0])

        searches: dict[str, Search] = {
            "winze": partial(ours_nearest, ours, every),
            "SymphonyQG": by_symphony,
            "faiss": by_faiss,
            "hnswlib": by_hnswlib,
            "usearch": by_usearch,
        }
        truth = exact(cards, queries, every)
        curves = {name: sweep(search, truth, 0.985) for name, search in searches.items()}
        times = interleaved({name: at_recall(searches[name], curves[name]) for name in curves})
        peers = [name for name in ("faiss", "hnswlib", "usearch") if times[name] < float("inf")]
        each = ", ".join(
            f"{name} {took / len(queries) * 1e6:.0f} µs" for name, took in times.items()
        )
        bench.record("hnsw_query", min(times[name] for name in peers) / times["winze"], each)
        with tempfile.NamedTemporaryFile(dir=bench.scratch) as saved:
            symphony.save(saved.name)
            sizes = f"{built['found'] / 1e6:.0f} MB and {os.path.getsize(saved.name) / 1e6:.0f} MB"
        bench.record("hnsw_symphony", times["SymphonyQG"] / times["winze"], f"in {sizes}")
        each = ", ".join(f"{name} {took:.0f} s" for name, took in builds.items())
        bench.record("hnsw_build", min(builds[name] for name in peers) / builds["winze"], each)
        lines = {
            name: [(reached, len(queries) / took) for _, reached, took in points]
            for name, points in curves.items()
        }
        (Path(__file__).parents[2] / "target/recall.svg").write_text(chart.draw(lines))
        filtered(bench, ours, cards, queries, by_faiss)


def filtered(
    bench: Bench,
    ours: Lines,
    cards: Array,
    queries: Array,
    walk: Callable[..., tuple[float, Array]],
) -> None:
    """Vectors are in path order, so a run of them is a folder."""
    flat = faiss.IndexFlatIP(cards.shape[1])
    flat.add(cards)
    ratios, details = [], []
    for share in SHARES:
        rows = range(VECTORS // 3, VECTORS // 3 + int(share * VECTORS))
        truth, selector = exact(cards, queries, rows), faiss.IDSelectorRange(rows.start, rows.stop)
        mine, theirs = partial(ours_nearest, ours, rows, None), partial(walk, sel=selector)
        reached = recall(mine()[1], truth)
        assert reached >= RECALL, f"recall is {reached} with {share} allowed"
        scan = faiss.SearchParameters(sel=selector)
        rivals: dict[str, Callable[[], float]] = {
            "winze": partial(lambda search: search()[0], mine),
            "graph": at_recall(theirs, sweep(theirs, truth, RECALL)),
            "scan": partial(seconds, flat.search, queries, 10, params=scan),
        }
        times = interleaved(rivals, 3)
        ratios.append(min(times["graph"], times["scan"]) / times["winze"])
        micros = times["winze"] / len(queries) * 1e6
        details.append(f"{share:.1%}: {ratios[-1]:.1f} ({micros:.0f} µs, recall {reached:.3f})")
    bench.record("hnsw_filtered", geometric_mean(ratios), "; ".join(details))


def recall_in_index(bench: Bench) -> None:
    with exported(bench) as (ours, _, _):
        reached = {share: ours.ask(do="recall", share=share) for share in [*SHARES, 1.0]}
    detail = ", ".join(f"{share:.1%}: {value:.3f}" for share, value in reached.items())
    bench.record("recall_in_index", min(reached.values()), detail)
