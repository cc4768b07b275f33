"""Time `pull` beside building the index, and a warm replica beside a local server.

Usage: pull.py WINZE TREE [--text-only]

The store is its own, on loopback, and needs SeaweedFS's `weed` on the PATH.
"""

import hashlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from replicas import Node
from seaweed import seaweed

TOKEN = "a token for the servers of one run"


def ask(connection: HTTPConnection, query: str, mode: str) -> tuple[float, bool]:
    """How long a search took, and whether its index was ready."""
    body, start = json.dumps({"query": query, "mode": mode}), time.perf_counter()
    connection.request("POST", "/search", body, {"Authorization": f"Bearer {TOKEN}"})
    reply = connection.getresponse().read()
    return time.perf_counter() - start, b'"state":"ready"' in reply


def compare(nodes: list[Node], queries: list[tuple[str, str]]) -> list[float]:
    """The median time of each, in turns, once all have answered every query before."""
    with ExitStack() as stack:
        links = [stack.enter_context(closing(HTTPConnection("127.0.0.1", it.port))) for it in nodes]
        deadline = time.monotonic() + 600
        while not all(ask(link, *queries[0])[1] for link in links):
            if time.monotonic() > deadline:
                raise SystemExit("a server did not become ready")
            time.sleep(1)
        rounds = [[ask(link, *query)[0] for link in links] for query in queries * 2]
    return [median(times) for times in zip(*rounds[len(queries) :], strict=True)]


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    winze, tree, flags = os.path.abspath(sys.argv[1]), Path(sys.argv[2]).resolve(), sys.argv[3:]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store, config = stack.enter_context(seaweed()), folder / "winze.toml"
        local = (
            f'[[repo]]\nname = "tree"\npath = "{tree}"\nreaders = ["all"]\n'
            '[[user]]\nname = "user"\ngroups = ["all"]\n'
            f'token_sha256 = "{hashlib.sha256(TOKEN.encode()).hexdigest()}"\n'
            "[limits]\nrequests_per_second = 100000\n"
        )
        if flags:
            local += '[models]\nembedder = "/no/model"\n'
        url = store.environment["WINZE_TEST_STORE"]
        config.write_text(local)
        (folder / "replica.toml").write_text(f'{local}[store]\nurl = "{url}"\n')
        command = [winze, "--config", str(config)]
        builder = Node([*command, "serve"], folder / "builder", store)
        laptop = Node([], folder / "laptop", store)
        follow = [winze, "--config", str(folder / "replica.toml"), "serve", "--replica"]
        replica = Node(follow, folder / "replica", store)

        took = {}
        for node, step in [(builder, ["index"]), (builder, ["push", url]), (laptop, ["pull", url])]:
            start = time.perf_counter()
            subprocess.run([*command, *step, *flags], env=node.environment, check=True)
            took[step[0]] = time.perf_counter() - start
        print(*(f"{step} {seconds:.1f} s" for step, seconds in took.items()), sep=", ")
        print(f"pull takes {took['pull'] / took['index']:.3f} of the time to build")

        words = sorted(
            {word for it in tree.rglob("*") for word in re.findall("[a-z]{5,}", it.stem)}
        )
        chance = random.Random(1)
        queries = [(" ".join(chance.sample(words, 3)), "auto") for _ in range(300)]
        for node in (builder, replica):
            node.start()
            stack.callback(node.kill)
        own, copied = compare([builder, replica], queries)
        print(f"median search: local server {own * 1e3:.2f} ms, replica {copied * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
