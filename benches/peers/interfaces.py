"""Each feature through each interface, on a small, a middling and a huge corpus.

The inputs are drawn from each corpus by a seed. It prints a table of medians, in milliseconds.
"""

import json
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from harness import Bench, Command, Json, Lines, mcp, run, seconds, started
from product import FUNCTION

CORPORA = {"small": "ipc", "middling": "fs", "huge": "."}
ROUNDS = 9

# A tool and its arguments.
Call = tuple[str, Json]
Timer = Callable[[str, Json], float]


def calls(tree: Path, rng: random.Random) -> Iterator[dict[str, Call]]:
    """A call of each feature, about one function after another."""
    sources = sorted(tree.rglob("*.c"))
    while True:
        file = rng.choice(sources)
        path, lines = str(file.relative_to(tree)), file.read_text(errors="replace").split("\n")
        heads = [at for at in range(1, len(lines)) if lines[at] == "{"]
        heads = [at for at in heads if FUNCTION.match(lines[at - 1])]
        if not heads:
            continue
        line = rng.choice(heads)
        name = re.findall(r"(\w+)\(", lines[line - 1])[0]
        question = "where does it " + name.replace("_", " ").strip()
        searches: dict[str, Json] = {
            "name": {"query": name},
            "question": {"query": question, "rerank": False},
            "reranked": {"query": question, "rerank": True},
            "keyword": {"query": question, "mode": "keyword"},
            "glob": {"query": question, "rerank": False, "paths": [f"**/*{name[-1]}*.c"]},
            "exact": {"query": name, "mode": "exact"},
            "regex": {"query": rf"\b{name}\(\w+", "mode": "regex"},
            "references": {"query": f"{path}:{line}", "mode": "references"},
            "files": {"query": file.stem, "mode": "files"},
        }
        reads: dict[str, Json] = {
            "read": {"path": path},
            "outline": {"path": path, "outline": True},
            "map": {"path": "."},
        }
        yield {key: ("search_code", it) for key, it in searches.items()} | {
            key: ("read_code", it) for key, it in reads.items()
        }


def in_shell(winze: Command, tool: str, arguments: Json) -> float:
    """It checks the disk first, which the others need not."""
    if tool == "read_code":
        words = ["read", arguments["path"], *["--outline"] * arguments.get("outline", False)]
    else:
        words = ["search", arguments["query"], "-k", "10", "-m", arguments.get("mode", "auto")]
        words += [f"--path={path}" for path in arguments.get("paths", [])]
        words += {None: [], True: ["--rerank"], False: ["--no-rerank"]}[arguments.get("rerank")]
    return seconds(run, [*winze, *words])


def in_library(worker: Lines, tree: Path, tool: str, arguments: Json) -> float:
    return float(worker.ask(do=tool, tree=str(tree), **arguments)["seconds"])


@contextmanager
def over_http(winze: Command) -> Iterator[Timer]:
    serve = [*winze, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            found = re.search(r':(\d+)/mcp .*(Bearer [^"]+)', server.stdout.readline().decode())
            assert found, "the server did not start"
            headers = {
                "Authorization": found[2],
                "Content-Type": "application/json",
                "Accept": "application/json, text/event-stream",
            }
            with closing(HTTPConnection("127.0.0.1", int(found[1]))) as connection:

                def ask(tool: str, arguments: Json) -> None:
                    call = {"name": tool, "arguments": arguments}
                    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
                    connection.request("POST", "/mcp", json.dumps(body).encode(), headers)
                    reply = connection.getresponse().read()
                    assert b'"structuredContent"' in reply, reply

                yield partial(seconds, ask)
        finally:
            server.terminate()


def table(bench: Bench, tree: Path, index: Path) -> dict[str, dict[str, float]]:
    winze = bench.winze(tree, index)
    run([*winze, "index"])
    with ExitStack() as stack:
        worker = stack.enter_context(started([bench.worker, "worker", index, bench.scratch]))
        server = stack.enter_context(mcp(winze))
        timers: dict[str, Timer] = {
            "library": partial(in_library, worker, tree),
            "stdio": lambda tool, arguments: seconds(server.call, tool, **arguments),
            "http": stack.enter_context(over_http(winze)),
            "shell": partial(in_shell, winze),
        }
        drawn = calls(tree, random.Random(2))
        rounds = [
            {
                key: {way: time(*it) for way, time in timers.items()}
                for key, it in next(drawn).items()
            }
            for _ in range(2 * ROUNDS)
        ][ROUNDS:]
    return {
        key: {way: median(one[key][way] for one in rounds) for way in timers} for key in rounds[0]
    }


def interfaces(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as scratch:
        for size, folder in CORPORA.items():
            index = bench.index if folder == "." else Path(scratch, size)
            rows = table(bench, (bench.corpus / folder).resolve(), index)
            print(f"{size:12}", *(f"{way:>8}" for way in rows["name"]))
            for key, times in rows.items():
                print(f"{key:12}", *(f"{took * 1e3:8.1f}" for took in times.values()))
                bench.ratios |= {f"ms_{size}_{key}_{way}": it * 1e3 for way, it in times.items()}
