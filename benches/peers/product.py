"""The whole product, driven from outside. Memory is read from /proc."""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from harness import Bench, Command, Json, Mcp, interleaved, mcp, run, seconds

LITERAL = "btrfs_commit_transaction"
LINE = "ext4: fix use-after-free in ext4_orphan_cleanup"
FILTERS: list[Json] = [
    {"language": "c"},
    {"paths": ["**/*.h"]},
    {"paths": ["drivers/**/*.{c,h}", "!**/test*"]},
]
FUNCTION = re.compile(r"\w[\w *]*[ *]\w+\(.*\)$")


def own_memory(process: int) -> float:
    """Megabytes that a process holds besides mapped files."""
    found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def cpu_ticks(process: int) -> int:
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().split()[13:15]))


def files_of(tree: Path) -> list[Path]:
    return sorted(path for path in tree.rglob("*") if path.is_file() and not path.is_symlink())


def size_of(tree: Path) -> int:
    return sum(path.stat().st_size for path in files_of(tree))


def hybrid_times(
    bench: Bench, server: Mcp, between: Callable[[], object] = tuple, **arguments: Json
) -> list[float]:
    """`between` is called before each fifth of the queries."""
    arguments = {"rerank": False, **arguments}
    while server.search("warm up", **arguments)["mode"] != "hybrid":
        time.sleep(0.1)
    # Other queries first, since a page is mapped and checked when it is first read.
    for query in bench.prompts[300:]:
        server.search(query, **arguments)
    times = []
    for fifth in range(5):
        between()
        times += [seconds(server.search, query, **arguments) for query in bench.queries[fifth::5]]
    return times


def latency(bench: Bench) -> None:
    command = [*bench.winze(), "search", "--mode", "exact", LITERAL]
    as_it_is = [*bench.winze(), "search", "--no-refresh"]
    rivals = {
        "ripgrep": partial(seconds, bench.ripgrep, "--count", "-F", LITERAL),
        "search": partial(seconds, run, command),
        "name": partial(seconds, run, [*as_it_is, LITERAL]),
        "line": partial(seconds, run, [*as_it_is, LINE]),
        "read": partial(seconds, run, [*bench.winze(), "read", "mm/slab.c"]),
        "open": partial(seconds, run, [*bench.winze(), "status"]),
    }
    shell = interleaved(rivals)
    scan = shell["ripgrep"]
    detail = f"winze {shell['search'] * 1e3:.0f} ms, ripgrep {scan * 1e3:.0f} ms"
    bench.record("shell_search", scan / shell["search"], detail)
    for key in ("name", "line", "read"):
        bench.record(f"shell_{key}", scan / shell[key], f"{shell[key] * 1e3:.0f} ms")
    bench.record("open_ms", shell["open"] * 1e3, "`winze status`, the whole process")

    with mcp(bench.winze()) as server:

        def beside_ripgrep(**arguments: Json) -> tuple[float, list[float]]:
            """The median scan, and the searches between those."""
            scans = list[float]()
            times = hybrid_times(
                bench, server, lambda: scans.append(rivals["ripgrep"]()), **arguments
            )
            return median(scans), times

        scan, times = beside_ripgrep()
        p50, p99 = median(times), quantiles(times, n=100)[98]
        bench.record("hybrid_p50", scan / p50, f"{p50 * 1e3:.1f} ms, ripgrep {scan * 1e3:.0f} ms")
        bench.record("hybrid_p99", scan / p99, f"{p99 * 1e3:.1f} ms")
        first = max(seconds(server.search, "first use", rerank=False, **it) for it in FILTERS)
        filtered = [
            (scan, median(times)) for scan, times in (beside_ripgrep(**it) for it in FILTERS)
        ]
        each = ", ".join(f"{p50 * 1e3:.1f} of {scan * 1e3:.0f} ms" for scan, p50 in filtered)
        detail = f"{each}, and {first * 1e3:.1f} ms at first use"
        bench.record("hybrid_filtered", min(scan / p50 for scan, p50 in filtered), detail)
        took = median(seconds(server.search, query, rerank=True) for query in bench.queries[:30])
        bench.record("reranked", scan / took, f"{took * 1e3:.0f} ms with nothing cached")
        process = server.lines.process.pid
        before = cpu_ticks(process)
        time.sleep(3)
        detail = f"{cpu_ticks(process) - before} ticks of CPU in 3 s"
        bench.record("idle_megabytes", own_memory(process), detail)
    idle, busy = p50_beside(bench, {}), p50_beside(bench, {"new": bench.corpus / "drivers"})
    bench.record("slowdown_embedding", busy / idle, f"p50 {idle * 1e3:.1f} and {busy * 1e3:.1f} ms")


def layout(bench: Bench) -> None:
    """File search, outlines and the root's map through MCP. The slowest of each sort counts."""
    names = ["inode", "net tcp", "*.dts", "drivers/**/*.{c,h}", "nvmpci", "no such name"]
    files = ["kernel/sched/core.c", "kernel/bpf/verifier.c", "include/linux/fs.h"]
    with mcp(bench.winze()) as server:
        read = partial(server.call, "read_code")
        sorts = {
            "file_search": [partial(server.search, name, mode="files") for name in names],
            "outline": [partial(read, path=path, outline=True) for path in files],
            "root_map": [partial(read, path=".")],
        }
        for key, calls in sorts.items():
            rivals = {str(number): partial(seconds, call) for number, call in enumerate(calls)}
            rivals["ripgrep"] = partial(seconds, bench.ripgrep, "--count", "-F", LITERAL)
            times = interleaved(rivals, 9)
            scan, slowest = times.pop("ripgrep"), max(times.values())
            detail = f"winze {slowest * 1e3:.1f} ms, ripgrep {scan * 1e3:.0f} ms"
            bench.record(key, scan / slowest, detail)


def references(bench: Bench) -> None:
    """The first page through MCP, for 100 functions drawn at random and for a much used one."""
    rng, places = random.Random(1), list[str]()
    sources = sorted(path for path in files_of(bench.corpus) if path.suffix == ".c")
    while len(places) < 100:
        path = rng.choice(sources)
        lines = path.read_text(errors="replace").split("\n")
        heads = [
            at for at, line in enumerate(lines) if line == "{" and FUNCTION.match(lines[at - 1])
        ]
        places += [f"{path.relative_to(bench.corpus)}:{rng.choice(heads)}"] if heads else []
    with mcp(bench.winze()) as server:
        ask = partial(server.search, mode="references")
        typical = median([seconds(ask, place) for place in places])
        rivals = {
            "kmalloc": partial(seconds, ask, "kmalloc"),
            "ripgrep": partial(seconds, bench.ripgrep, "--count", "-F", LITERAL),
        }
        times = interleaved(rivals, 9)
    for key, own in {"references": typical, "references_kmalloc": times["kmalloc"]}.items():
        detail = f"winze {own * 1e3:.1f} ms, ripgrep {times['ripgrep'] * 1e3:.0f} ms"
        bench.record(key, times["ripgrep"] / own, detail)


def adopt_index(bench: Bench, winze: Command) -> None:
    """Gives the repository `linux` of a configuration the index that is already built."""
    repos = json.loads(run([*winze, "status", "--json"]))["repos"]
    place = next(repo["index"] for repo in repos if repo["name"] == "linux")
    locks = shutil.ignore_patterns("*.lock")
    shutil.copytree(bench.index, place, ignore=locks, copy_function=os.link, dirs_exist_ok=True)


def p50_beside(bench: Bench, new: dict[str, Path]) -> float:
    """Searches all of Linux's vectors while the same server embeds the `new` repositories."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        config, trees = Path(folder, "winze.toml"), {"linux": bench.corpus, **new}
        config.write_text(
            "".join(f"[[repo]]\nname = '{name}'\npath = '{path}'\n" for name, path in trees.items())
        )
        winze: Command = [bench.binary, "--config", config, "--index", f"{folder}/index"]
        adopt_index(bench, winze)
        run([*winze, "index", "--text-only"])
        # The vector cache is empty, and the models are those already fetched.
        cache = os.environ.get("WINZE_CACHE", str(Path.home() / ".cache/winze"))
        with mcp(["env", f"WINZE_CACHE={folder}", f"WINZE_MODEL_CACHE={cache}", *winze]) as server:
            p50 = median(hybrid_times(bench, server, repo="linux"))
            shares = [repo["embedded"] for repo in server.call("list_repos")["repos"]]
            assert sum(0 < share < 1 for share in shares) == len(new), "embedding did not last"
        return p50


def access(bench: Bench) -> None:
    rng = random.Random(1)
    folders = sorted(
        {str(path.parent.relative_to(bench.corpus)) for path in files_of(bench.corpus)}
    )
    groups = [f"g{number}" for number in range(100)]
    repo = f"[[repo]]\nname = 'linux'\npath = '{bench.corpus}'\ntenant = 't'\nreaders = ['g0']\n"
    rules = [
        f"[[repo.rule]]\npath = '{folder}/**'\nreaders = {rng.sample(groups, 5)}\n"
        for folder in sorted(rng.sample(folders[1:], 1000))
    ]
    users = {"all": groups, "some": groups[:10]}
    people = [
        f"[[user]]\nname = '{name}'\ntenant = 't'\ngroups = {held}\n"
        for name, held in users.items()
    ]
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        config = Path(folder, "winze.toml")
        config.write_text("".join([repo, *rules, *people]))
        winze: Command = [bench.binary, "--config", config, "--index", f"{folder}/index"]
        adopt_index(bench, winze)
        with mcp([*winze, "--as", "all"]) as everyone, mcp([*winze, "--as", "some"]) as some:
            rivals = {
                name: partial(lambda server: median(hybrid_times(bench, server)), server)
                for name, server in [("all", everyone), ("some", some)]
            }
            times = interleaved(rivals, 3)
            files = some.call("list_repos")["repos"][0]["files"]
            pages = [some.search(query, mode="semantic", limit=50) for query in bench.queries[:50]]
            assert all(len(page["results"]) == 50 for page in pages), "a page is not full"
    detail = f"p50 {times['some'] * 1e3:.1f} ms with {files} files readable"
    bench.record("slowdown_rules", times["some"] / times["all"], detail)


def build_index(winze: Command, *options: str) -> tuple[float, float]:
    """Seconds, and the most memory held."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*winze, "index", *options], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, own_memory(process.pid))
            time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def build(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as name:
        folder = Path(name)
        environment = {**os.environ, "CSEARCHINDEX": f"{folder}/csearch"}
        peaks = []

        def by_winze() -> float:
            shutil.rmtree(folder / "whole", ignore_errors=True)
            took, peak = build_index(bench.winze(index=folder / "whole"), "--text-only")
            peaks.append(peak)
            return took

        by_cindex = partial(seconds, run, ["cindex", "-reset", bench.corpus], env=environment)
        theirs, ours = interleaved({"cindex": by_cindex, "winze": by_winze}, 3).values()
        bench.record("text_build", theirs / ours, f"winze {ours:.1f} s, cindex {theirs:.1f} s")
        bench.record("build_megabytes", max(peaks), "the most held besides mapped files")
        size, text = size_of(bench.index), size_of(folder / "whole")
        detail = f"{size / 1e6:.0f} MB, of which text {text / 1e6:.0f} MB"
        bench.record("size_over_corpus", size / size_of(bench.corpus), detail)

        # Every tenth file by size, so that the sample has a tenth of the bytes too.
        for path in sorted(files_of(bench.corpus), key=lambda path: -path.stat().st_size)[4::10]:
            copy = folder / "tenth" / path.relative_to(bench.corpus)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        tenth = bench.winze(folder / "tenth", folder / "tenth-index")
        small, _ = build_index(tenth, "--text-only")
        run([*tenth, "index"])
        bench.record("growth_build", ours / small, "from a tenth of the tree to all of it")
        bench.record("growth_size", size / size_of(folder / "tenth-index"), "")
        with mcp(tenth) as few, mcp(bench.winze()) as many:
            p50s = [median(hybrid_times(bench, server)) for server in (few, many)]
        bench.record("growth_p50", p50s[1] / p50s[0], "")


def fresh(bench: Bench) -> None:
    """Adds a folder of copies to the corpus, edits those, and removes it again."""
    folder = bench.corpus / "drivers/edited"
    originals = sorted((bench.corpus / "drivers/net").rglob("*.c"))[:1000]

    def edit(count: int, mark: str, servers: list[Mcp]) -> tuple[float, float]:
        """Seconds until every server shows it, and the longest that a query took meanwhile."""
        for number, original in enumerate(originals[:count]):
            (folder / f"{number}.c").write_bytes(original.read_bytes() + f"// {mark}\n".encode())
        start, longest = time.perf_counter(), 0.0
        for server in servers:
            while True:
                asked = time.perf_counter()
                files = server.search(mark, mode="exact")["total"]["files"]
                longest = max(longest, time.perf_counter() - asked)
                if files == count:
                    break
                time.sleep(0.005)
        return time.perf_counter() - start, longest

    folder.mkdir()
    try:
        with mcp(bench.winze()) as first, mcp(bench.winze()) as second:
            waits = []
            for number in range(15):
                waits.append(edit(1, f"saved edit {number}.", [first, second])[0])
                time.sleep(0.3)
            detail = f"in both of two servers; {max(waits) * 1e3:.0f} ms at worst"
            bench.record("edit_ms", median(waits) * 1e3, detail)
            took, longest = edit(1000, "a sweeping change", [first, second])
            bench.record("thousand_edits_s", took, f"no query took over {longest:.2f} s")
    finally:
        shutil.rmtree(folder)
        run([*bench.winze(), "index"])
