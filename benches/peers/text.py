"""BM25 beside tantivy, and regex search beside csearch and ripgrep."""

import os
import subprocess
import tempfile
from functools import partial
from statistics import geometric_mean

from harness import Bench, Command, Json, Lines, interleaved, mcp, run, seconds, started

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


def bm25(bench: Bench) -> None:
    with (
        tempfile.TemporaryDirectory(dir=bench.scratch) as folder,
        started([bench.worker, "worker", bench.index, folder]) as ours,
    ):
        folders, queries = ours.ask(do="export_units"), ours.ask(do="terms", texts=bench.queries)

        def time(worker: Lines, **request: Json) -> float:
            reply = worker.ask(do="bm25", queries=queries, **request)
            assert reply["found"] > 5 * len(queries), "too few results to compare"
            return float(reply["seconds"]) / len(queries)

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
                "process": partial(seconds, run, [*command, pattern]),
                "csearch": partial(seconds, run, ["csearch", "-n", pattern], env=environment),
            }
            scan = seconds(bench.ripgrep, "--count", "-e", pattern)
            rows.append({**interleaved(rivals, 9), "ripgrep": scan})
    mean = {name: geometric_mean(row[name] for row in rows) for name in rows[0]}
    detail = ", ".join(f"{name} {time * 1e3:.1f} ms" for name, time in mean.items())
    bench.record("regex", mean["csearch"] / mean["process"], detail)
    bench.record("regex_server", mean["csearch"] / mean["server"], "winze through MCP")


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
