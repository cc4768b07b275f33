"""Compare a router over four upstreams with one server that holds all their repositories.

The set NAME.jsonl, in the format of `winze eval`, is about the folder CORPORA/NAME. No query names
its repository. It starts its own servers on loopback, and removes them and their indexes after.
"""

import argparse
import hashlib
import json
import math
import os
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any

TOKEN = secrets.token_hex(16)
COMMON = f"""
[limits]
requests_per_second = 100000
[[user]]
name = "bench"
groups = ["all"]
token_sha256 = "{hashlib.sha256(TOKEN.encode()).hexdigest()}"
"""


@contextmanager
def serving(winze: Path, folder: Path, config: str, *, vectors: bool) -> Iterator[HTTPConnection]:
    folder.mkdir()
    models = "" if vectors else '[models]\nembedder = "./none"\n'
    (folder / "winze.toml").write_text(config + COMMON + models)
    command: list[str | Path] = [
        winze,
        "--config",
        folder / "winze.toml",
        "--index",
        folder / "index",
    ]
    env = os.environ | {"UPSTREAM_TOKEN": TOKEN, "WINZE_STATE": str(folder / "state")}
    index = ["index"] if vectors else ["index", "--text-only"]
    subprocess.run([*command, *index], env=env, check=True, capture_output=True)
    log = folder / "log"
    command += ["serve", "--listen", "127.0.0.1:0"]
    with log.open("w") as out:
        server = subprocess.Popen(command, env=env, stderr=out)
    try:
        while not (port := re.search(r"listening on \S+:(\d+)\n", log.read_text())):
            if server.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.02)
        with closing(HTTPConnection("127.0.0.1", int(port[1]), timeout=60)) as connection:
            yield connection
    finally:
        server.kill()
        server.wait()


def search(servers: list[HTTPConnection], arguments: dict[str, Any]) -> tuple[Any, float]:
    """Asks all at once. Returns the first one's reply, and the milliseconds until all have come."""
    body, start = json.dumps(arguments).encode(), time.perf_counter()
    for server in servers:
        server.request("POST", "/search", body, {"Authorization": f"Bearer {TOKEN}"})
    texts = [server.getresponse().read() for server in servers]
    milliseconds = (time.perf_counter() - start) * 1000
    for text in texts:
        if b'"results"' not in text or b"This answer is partial" in text:
            raise SystemExit(text.decode())
    return json.loads(texts[0]), milliseconds


def ndcg(reply: dict[str, Any], repo: str, relevant: list[str]) -> float:
    files = dict.fromkeys((hit["repo"], hit["path"]) for hit in reply["results"])
    ranks = [rank for rank, (name, path) in enumerate(files) if name == repo and path in relevant]
    ideal = sum(1 / math.log2(rank + 2) for rank in range(min(10, len(set(relevant)))))
    return sum(1 / math.log2(rank + 2) for rank in ranks) / ideal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("winze", type=Path)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET.jsonl")
    parser.add_argument("--upstreams", type=int, default=4)
    parser.add_argument("--vectors", action="store_true", help="build them; this takes minutes")
    given = parser.parse_args()
    sets = sorted(given.sets)
    cases = [(it.stem, json.loads(line)) for it in sets for line in it.read_text().splitlines()]
    cases = [(repo, case) for repo, case in cases if case["relevant"]]

    def repos(some: list[Path]) -> str:
        table = '[[repo]]\nname = "{}"\npath = "{}"\nreaders = ["all"]\nhistory = 0\n'
        return "".join(table.format(it.stem, given.corpora.resolve() / it.stem) for it in some)

    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:

        def start(name: str, config: str) -> HTTPConnection:
            server = serving(given.winze, Path(folder, name), config, vectors=given.vectors)
            return servers.enter_context(server)

        single = start("single", repos(sets))
        shares = range(given.upstreams)
        upstreams = [start(f"up{at}", repos(sets[at :: given.upstreams])) for at in shares]
        table = '[[upstream]]\nname = "up{0}"\nurl = "http://127.0.0.1:{0}"\n'
        table += 'token_env = "UPSTREAM_TOKEN"\nreaders = ["all"]\n'
        router = start("router", "".join(table.format(it.port) for it in upstreams))

        rows = []
        for repo, case in cases[:20] + cases:
            arguments = {"query": case["query"], "limit": 10, "rerank": False}
            whole, own = search([single], arguments)
            merged, relayed = search([router], arguments)
            direct = search(upstreams, arguments)[1]
            scores = (ndcg(reply, repo, case["relevant"]) for reply in (whole, merged))
            rows.append((*scores, own, relayed, direct))
        # A search that costs next to nothing leaves only the cost of routing.
        nothing = {"query": secrets.token_hex(8), "mode": "exact"}
        idle = [[search([it], nothing)[1] for it in (single, router)] for _ in range(200)]
    before, after, alone, routed, unrouted = zip(*rows[-len(cases) :], strict=True)
    changes = [b - a for a, b in zip(before, after, strict=True)]
    print(f"{len(cases)} queries over {len(sets)} repositories")
    print(f"NDCG@10: one server {mean(before):.3f}, routed {mean(after):.3f}", end="")
    print(f", change {mean(changes):+.3f} ± {stdev(changes) / math.sqrt(len(changes)):.3f}")
    print(f"median ms: one server {median(alone):.2f}, routed {median(routed):.2f}", end="")
    print(f", the upstreams asked at once with no router {median(unrouted):.2f}")
    alone, routed = zip(*idle, strict=True)
    print(f"the same with no match: one server {median(alone):.2f}, routed {median(routed):.2f}")


if __name__ == "__main__":
    main()
