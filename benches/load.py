"""Put `winze serve` under load while its files change and its rules reload.

It makes its own tree and starts its own server on loopback, and removes both when the time is up.
It fails on a leak, or on any status but 200, 429 and 503. Memory is read from /proc, on Linux.
"""

import argparse
import hashlib
import json
import os
import random
import re
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

TEAMS = 4
FILES_PER_FOLDER = 100
# Everyone reads `shared`, each team reads its own folder, and `rotating` moves between teams.
FOLDERS = ["shared", "rotating", *(f"team{team}" for team in range(TEAMS))]
WORDS = ["account", "batch", "cache", "deploy", "event", "flush", "gateway", "header", "invoice"]
WORDS += ["journal", "ledger", "message", "order", "parse", "queue", "retry", "session", "token"]
# Every function holds its folder's marker, so text that leaks is caught even under a wrong path.
TRACE = re.compile(r"marker_(team\d|rotating)\b|\b(team\d|rotating)/")


@dataclass
class Site:
    folder: Path
    tokens: list[str]
    # The team that reads `rotating` is `turn % TEAMS`. The two differ while the file is replaced.
    turn_begun: int = 0
    turn_in_force: int = 0
    # The configuration's lines for the repository's source, and any further tables.
    source: str = 'path = "tree"'
    more: str = ""

    def plant(self) -> None:
        chance = random.Random(1)
        for folder in FOLDERS:
            (self.folder / "tree" / folder).mkdir(parents=True)
            for number in range(FILES_PER_FOLDER):
                self.write_file(folder, number, chance)
        self.write_rules(0)

    def replace(self, path: str, text: str) -> None:
        (self.folder / "next").write_text(text)
        (self.folder / "next").replace(self.folder / path)

    def write_file(self, folder: str, number: int, chance: random.Random) -> None:
        functions = []
        for _ in range(10):
            verb, noun, other = chance.sample(WORDS, 3)
            functions.append(
                f"def {verb}_{noun}({other}):\n"
                f'    """{verb.title()} each {noun} of the {other}."""\n'
                f'    return {other}.{verb}("marker_{folder}", {chance.randrange(10**6)})\n'
            )
        self.replace(
            f"tree/{folder}/{WORDS[number % len(WORDS)]}_{number}.py", "\n\n".join(functions)
        )

    def write_rules(self, turn: int) -> None:
        text = f'audit_log = "audit.jsonl"\n{self.more}'
        text += f'[[repo]]\nname = "tree"\n{self.source}\nreaders = ["all"]\n'
        readers = {f"team{team}": team for team in range(TEAMS)} | {"rotating": turn % TEAMS}
        for folder, team in readers.items():
            text += f'[[repo.rule]]\npath = "{folder}/**"\nreaders = ["team{team}"]\n'
        for number, token in enumerate(self.tokens):
            text += f'[[user]]\nname = "user{number}"\ngroups = ["all", "team{number % TEAMS}"]\n'
            text += f'token_sha256 = "{hashlib.sha256(token.encode()).hexdigest()}"\n'
        self.turn_begun = turn
        self.replace("winze.toml", text)
        self.turn_in_force = turn


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    milliseconds: list[float] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)
    # Replies that rightly held restricted text. With none, finding no leak would prove nothing.
    restricted: int = 0


def request(chance: random.Random) -> tuple[str, dict[str, Any]]:
    first, second = chance.sample(WORDS, 2)
    mode, query = chance.choice(
        [
            ("auto", f"where is the {first} of a {second} handled"),
            ("keyword", f"{first} {second}"),
            ("semantic", f"{first} every {second}"),
            ("exact", f"def {first}_{second}("),
            ("regex", rf'{first}\("marker_\w+", \d+7\)'),
        ]
    )
    arguments = {"query": query, "mode": mode}
    if chance.random() < 0.5:
        return "/search", arguments
    call = {"name": "search_code", "arguments": arguments}
    return "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}


def client(site: Site, port: int, number: int, stop: threading.Event, pause: float = 0) -> Tally:
    tally, chance, team = Tally(), random.Random(number), number % TEAMS
    headers = {
        "Authorization": f"Bearer {site.tokens[number]}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        while not stop.wait(pause):
            path, body = request(chance)
            first_turn, start = site.turn_in_force, time.perf_counter()
            try:
                connection.request("POST", path, json.dumps(body).encode(), headers)
                response = connection.getresponse()
                status, text = str(response.status), response.read().decode()
            except (OSError, HTTPException) as error:
                connection.close()
                status, text = type(error).__name__, ""
            if status == "200" and '"results":' not in text:
                status = f"tool error: {text[:200]}"
            tally.statuses[status] += 1
            if status != "200":
                stop.wait(0.1)
                continue
            tally.milliseconds.append((time.perf_counter() - start) * 1000)
            allowed = {f"team{team}"}
            if any(turn % TEAMS == team for turn in range(first_turn, site.turn_begun + 1)):
                allowed.add("rotating")
            seen = {marker or folder for marker, folder in TRACE.findall(text)}
            tally.leaks += [f"user{number} saw {folder}" for folder in seen - allowed]
            tally.restricted += bool(seen & allowed)
    return tally


def model_cache() -> str:
    """The user's own, so that models are fetched once."""
    caches = "Library/Caches" if sys.platform == "darwin" else ".cache"
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / caches, "winze")
    return os.environ.get("WINZE_CACHE") or str(usual)


@contextmanager
def serving(winze: Path, site: Site) -> Iterator[tuple[int, int]]:
    """Indexes the site and serves it. Gives the server's process id and port."""
    environment = {"WINZE_MODEL_CACHE": model_cache(), **os.environ}
    for name in ("cache", "state", "index"):
        environment[f"WINZE_{name.upper()}"] = str(site.folder / name)
    command = [str(winze.resolve()), "--config", str(site.folder / "winze.toml")]
    subprocess.run([*command, "index"], env=environment, check=True, timeout=600)
    log = site.folder / "server.log"
    with log.open("w") as errors:
        serve = [*command, "serve", "--listen", "127.0.0.1:0"]
        server = subprocess.Popen(serve, env=environment, stderr=errors)
    try:
        deadline = time.monotonic() + 60
        while not (listening := re.search(r"listening on \S+:(\d+)\n", log.read_text())):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit("winze did not start")
            time.sleep(0.05)
        yield server.pid, int(listening[1])
    finally:
        server.terminate()
        try:
            server.wait(30)
        finally:
            server.kill()
        unusual = [line for line in log.read_text().splitlines() if "reloaded" not in line]
        print(*unusual[-20:], sep="\n", file=sys.stderr)


def anonymous_megabytes(process: int) -> str:
    status = Path(f"/proc/{process}/status")
    found = re.search(r"RssAnon:\s+(\d+)", status.read_text()) if status.exists() else None
    return f"{int(found[1]) / 1024:.0f}" if found else "?"


def churn(site: Site, process: int, seconds: int) -> list[str]:
    """Changes five files and the rules each second. Returns ten readings of memory."""
    chance, memory, start, step = random.Random(0), list[str](), time.monotonic(), 0
    while len(memory) < 10:
        step += 1
        site.write_file(chance.choice(FOLDERS), chance.randrange(FILES_PER_FOLDER), chance)
        if step % 5 == 0:
            site.write_rules(step // 5)
        time.sleep(0.2)
        if time.monotonic() - start >= seconds * (len(memory) + 1) / 10:
            memory.append(anonymous_megabytes(process))
    return memory


def report(tallies: list[Tally], seconds: int, reloads: int, memory: list[str]) -> bool:
    statuses = sum((tally.statuses for tally in tallies), Counter[str]())
    times = sorted(ms for tally in tallies for ms in tally.milliseconds) or [float("nan")]
    leaks = [leak for tally in tallies for leak in tally.leaks]
    restricted = sum(tally.restricted for tally in tallies)
    shares = [len(tally.milliseconds) for tally in tallies]
    rows = {
        "run": f"{len(tallies)} clients for {seconds} s, with {reloads} changes of the rules",
        "statuses": ", ".join(f"{status}: {count}" for status, count in sorted(statuses.items())),
        "answered": f"{sum(shares) / seconds:.0f} a second, {min(shares)}-{max(shares)} a client",
        "latency": ", ".join(f"p{p} {times[len(times) * p // 100]:.1f} ms" for p in (50, 95, 99)),
        "restricted": f"{restricted} replies held restricted text that their caller may read",
        "leaks": "; ".join([str(len(leaks)), *leaks[:5]]),
        "memory": " ".join(memory) + " MB anonymous, at each tenth of the run",
    }
    for name, row in rows.items():
        print(f"{name:12}{row}")
    return restricted > 0 and not leaks and set(statuses) <= {"200", "429", "503"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("winze", type=Path, help="the built binary")
    parser.add_argument("--seconds", type=int, default=300, help="from 2 to 3600 (default 300)")
    parser.add_argument("--clients", type=int, default=64, help="from 1 to 256 (default 64)")
    options = parser.parse_args()
    if not (2 <= options.seconds <= 3600 and 1 <= options.clients <= 256):
        parser.error("--seconds is from 2 to 3600, and --clients from 1 to 256")

    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch), [secrets.token_hex() for _ in range(options.clients)])
        site.plant()
        stop = threading.Event()
        with (
            serving(options.winze, site) as (process, port),
            ThreadPoolExecutor(options.clients) as pool,
        ):
            try:
                clients = [pool.submit(client, site, port, n, stop) for n in range(options.clients)]
                memory = churn(site, process, options.seconds)
            finally:
                stop.set()
            tallies = [future.result() for future in clients]
    sys.exit(not report(tallies, options.seconds, site.turn_in_force, memory))


if __name__ == "__main__":
    main()
