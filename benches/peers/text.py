"""BM25 beside tantivy, PISA and Lucene, and regex search beside csearch and ripgrep."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import pisa
from harness import Bench, Command, Json, Lines, interleaved, mcp, run, seconds, started

HERE = Path(__file__).parent
FOLDERS = ["drivers", "arch", "fs", "net", "mm"]
PATTERNS = [
    "btrfs_commit_transaction",
    "udp_queue_rcv_one_skb",
    "No space left on dev",
    r"RFC ?[0-9]{4}, section",
    r"mutex_lock\(&\w+->io_mutex",
    r"EXPORT_SYMBOL\(drm_\w+\)",
    r"struct\s+seq_operations\s+\w+_seq_ops",
    r"(?i)double.free",
    r"(get|put)_unaligned_le24",
    r"^COMPAT_SYSCALL_DEFINE5\(",
    r"devm_clk_get_(optional|enabled)",
    r"TODO.*locking",
]
# They match millions of lines, or have no trigram.
COMMON_PATTERNS = ["return", "->", r"^\s*$", "[A-Z]{20}", r"\d+x\d+", r"\b[a-f0-9]{8}\b", ";$"]


@contextmanager
def exported(bench: Bench) -> Iterator[tuple[Lines, str, Json, Json]]:
    """winze's worker, a folder with its units, the units of each top folder, and the queries."""
    with (
        tempfile.TemporaryDirectory(dir=bench.scratch) as folder,
        started([bench.worker, "worker", bench.index, folder]) as ours,
    ):
        folders, queries = ours.ask(do="export_units"), ours.ask(do="terms", texts=bench.queries)
        yield ours, folder, folders, queries


def time_of(queries: Json, worker: Lines, **request: Json) -> float:
    reply = worker.ask(do="bm25", queries=queries, **request)
    assert reply["found"] > 5 * len(queries), "too few results to compare"
    return float(reply["seconds"]) / len(queries)


def bm25_best(bench: Bench) -> None:
    jar = next(bench.scratch.glob("lucene/usr/share/java/lucene-core-*.jar"))
    with exported(bench) as (ours, folder, _, queries):
        time = partial(time_of, queries)
        Path(folder, "queries.txt").write_text("".join(" ".join(it) + "\n" for it in queries))
        java = ["java", "-Xmx4g", "-XX:+UseParallelGC", "-cp", str(jar)]
        with (
            started([*java, HERE / "Lucene.java", folder]) as lucene,
            started([sys.executable, "-B", HERE / "pisa.py", folder]) as theirs,
        ):
            time(lucene)
            best = min(pisa.SETTINGS * 2, key=lambda it: time(theirs, setting=it))
            rivals = {
                "winze": partial(time, ours),
                "Lucene": partial(time, lucene),
                f"PISA {best}": partial(time, theirs, setting=best),
            }
            times = interleaved(rivals)
    detail = ", ".join(f"{name} {took * 1e6:.0f} µs" for name, took in times.items())
    own = times.pop("winze")
    bench.record("bm25_best", min(times.values()) / own, detail)


def bm25(bench: Bench) -> None:
    with exported(bench) as (ours, folder, folders, queries):
        time = partial(time_of, queries)
        peer = [f"{bench.scratch}/tantivy/release/tantivy-peer", f"{folder}/units.tsv", folder]
        with started(peer) as theirs:
            times = interleaved(
                {"ours": partial(time, ours), "theirs": partial(time, theirs, docs=[0, 0])}
            )
            detail = f"winze {times['ours'] * 1e6:.0f} µs, tantivy {times['theirs'] * 1e6:.0f} µs"
            bench.record("bm25", times["theirs"] / times["ours"], detail)

            ratios, details = [], []
            for name in FOLDERS:
                within = partial(time, folder=name, docs=folders[name])
                rivals = {
                    "ours": partial(within, ours),
                    "clause": partial(within, theirs, clause=True),
                    "collector": partial(within, theirs),
                }
                times = interleaved(rivals, 3)
                best = min(times["clause"], times["collector"])
                ratios.append(best / times["ours"])
                details.append(f"{name} {times['ours'] * 1e6:.0f} and {best * 1e6:.0f} µs")
            bench.record("bm25_filtered", geometric_mean(ratios), ", ".join(details))


def regex(bench: Bench) -> None:
    environment = {**os.environ, "CSEARCHINDEX": str(bench.scratch / "csearchindex")}
    # With cargo's, the loader would look for the C library in a hundred places at each start.
    environment.pop("LD_LIBRARY_PATH", None)
    if not os.path.exists(environment["CSEARCHINDEX"]):
        run(["cindex", bench.corpus], env=environment)
    command = [*bench.winze(), "search", "--no-refresh", "--mode", "regex", "-k", "0"]
    rows = []
    with mcp(bench.winze()) as server:
        for pattern in PATTERNS:
            expected = sum(map(int, bench.ripgrep("--count", "-e", pattern).split()))
            assert server.search(pattern, mode="regex")["total"]["lines"] == expected, pattern
            rivals = {
                "server": partial(seconds, server.search, pattern, mode="regex"),
                "process": partial(seconds, run, [*command, pattern], env=environment),
                "csearch": partial(seconds, run, ["csearch", "-n", pattern], env=environment),
            }
            scan = seconds(bench.ripgrep, "--count", "-e", pattern)
            rows.append({**interleaved(rivals, 9), "ripgrep": scan})
    mean = {name: geometric_mean(row[name] for row in rows) for name in rows[0]}
    detail = ", ".join(f"{name} {time * 1e3:.1f} ms" for name, time in mean.items())
    bench.record("regex", mean["csearch"] / mean["process"], detail)
    bench.record("regex_server", mean["csearch"] / mean["server"], "winze through MCP")


def common(bench: Bench) -> None:
    """Through MCP, with a count and the first page. ripgrep only counts."""
    shares = {}
    with mcp(bench.winze()) as server:
        for pattern in COMMON_PATTERNS:
            rivals = {
                "winze": partial(seconds, server.search, pattern, mode="regex"),
                "ripgrep": partial(seconds, bench.ripgrep, "--count", "-e", pattern),
            }
            times = interleaved(rivals, 3)
            shares[pattern] = times["ripgrep"] / times["winze"]
    detail = ", ".join(f"{pattern} {ratio:.1f}" for pattern, ratio in shares.items())
    bench.record("regex_common_worst", min(shares.values()), detail)


def grep(bench: Bench) -> None:
    """Each in a new process that prints every match. winze first checks the disk for changes."""
    commands: dict[str, Command] = {
        "winze": [*bench.winze(), "grep"],
        "ripgrep": ["rg", "--no-config", "--no-ignore", "--hidden"],
    }
    rows = []
    ask = partial(run, cwd=bench.corpus, stdin=subprocess.DEVNULL)
    for pattern in PATTERNS:
        rivals = {name: partial(ask, [*it, "-n", "-e", pattern]) for name, it in commands.items()}
        lines = [sorted(rival().splitlines()) for rival in rivals.values()]
        assert lines[0] == lines[1], pattern
        rows.append(interleaved({name: partial(seconds, it) for name, it in rivals.items()}))
    ratios = [row["ripgrep"] / row["winze"] for row in rows]
    mean = {name: geometric_mean(row[name] for row in rows) for name in rows[0]}
    detail = ", ".join(f"{name} {time * 1e3:.0f} ms" for name, time in mean.items())
    bench.record("grep", geometric_mean(ratios), detail)
    bench.record("grep_worst", min(ratios), PATTERNS[ratios.index(min(ratios))])
