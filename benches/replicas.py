"""Put one writer and three replicas under load, while commits are pushed and rules change.

The writer, a replica and the store are each killed and started again. All of them are its own, on
loopback, and are removed when the time is up. It needs git, and SeaweedFS's `weed` on the PATH.
It fails on a leak, a wrong answer, a lost commit, or a commit that shows late while all are up.
"""

import argparse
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
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from load import FILES_PER_FOLDER, FOLDERS, Site, client, model_cache
from seaweed import Seaweed, free_ports, seaweed, status

LONGEST_DELAY = 5.0
# Each commit writes its number into all of these, so an answer with two numbers mixes two commits.
BEACONS = 3
# After a restart, this long is allowed for catching up before delays count again.
SETTLING = 10.0


class Node:
    """A server, which keeps its port and its folder when it is started again."""

    def __init__(self, command: list[str], folder: Path, store: Seaweed) -> None:
        [self.port], self.folder = free_ports(1), folder
        self.command = [*command, "--listen", f"127.0.0.1:{self.port}"]
        own = {f"WINZE_{name}": str(folder / name) for name in ("CACHE", "STATE")}
        models = {"WINZE_MODEL_CACHE": model_cache()}
        self.environment = models | os.environ | store.environment | own
        folder.mkdir()

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.environment, stderr=log)
        while status(self.port, "GET", "/health") == 0:
            if self.process.poll() is not None:
                raise SystemExit((self.folder / "log").read_text())
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def beacons(self, token: str) -> list[int] | None:
        """The numbers in the beacon files, or `None` if it has no whole index to answer from."""
        body = json.dumps({"query": "beacon = ", "mode": "exact"})
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
                connection.request("POST", "/search", body, {"Authorization": f"Bearer {token}"})
                reply = json.loads(connection.getresponse().read())
        except (OSError, HTTPException):
            return None
        found = [int(number) for number in re.findall(r"beacon = (\d+)", json.dumps(reply))]
        is_whole = [repo["state"] for repo in reply.get("repos", [])] == ["ready"]
        return found if found or is_whole else None


class Cluster:
    def __init__(self, site: Site, nodes: list[Node]) -> None:
        self.site, self.nodes, self.chance = site, nodes, random.Random(2)
        # When each commit was made, and when all were last known to be up since.
        self.pushed: list[float] = []
        self.calm_since = float("inf")
        self.delays: list[float] = []
        self.faults: list[str] = []

    def commit(self) -> None:
        site, number = self.site, len(self.pushed)
        site.write_file(
            self.chance.choice(FOLDERS), self.chance.randrange(FILES_PER_FOLDER), self.chance
        )
        for beacon in range(BEACONS):
            site.replace(f"tree/shared/beacon{beacon}.py", f"beacon = {number}\n")
        git = ["git", "-C", str(site.folder / "tree"), "-c", "user.name=Load"]
        git += ["-c", "user.email=load@example.invalid"]
        for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", str(number)]):
            subprocess.run([*git, *arguments], check=True, stderr=subprocess.DEVNULL)
        self.pushed.append(time.monotonic())

    def watch(self, node: Node, stop: threading.Event) -> None:
        """Checks what one replica shows, and how late."""
        shown = -1
        while not stop.wait(0.1):
            found = node.beacons(self.site.tokens[-1])
            if found is None:
                continue
            if len(found) != BEACONS or len(set(found)) > 1 or found[0] < shown:
                self.faults.append(f"{node.folder.name} showed {found} after {shown}")
                continue
            now, new = time.monotonic(), self.pushed[shown + 1 : found[0] + 1]
            self.delays += [now - pushed for pushed in new if pushed > self.calm_since]
            shown = found[0]

    def run(self, seconds: int, victims: list[Node | Seaweed]) -> None:
        """Commits every second, changes the rules every five, and kills each victim in turn."""
        start, share = time.monotonic(), seconds / (len(victims) + 1)
        self.calm_since = start
        with ThreadPoolExecutor(1) as pool:
            outages = [
                pool.submit(self.outage, victim, start + share * (turn + 1))
                for turn, victim in enumerate(victims)
            ]
            while time.monotonic() < start + seconds:
                self.commit()
                if len(self.pushed) % 5 == 0:
                    self.site.write_rules(len(self.pushed) // 5)
                time.sleep(1)
            for outage in outages:
                outage.result()

    def outage(self, victim: Node | Seaweed, at: float) -> None:
        time.sleep(max(0, at - time.monotonic()))
        self.calm_since = float("inf")
        victim.kill()
        time.sleep(5)
        victim.start()
        self.calm_since = time.monotonic() + SETTLING

    def has_caught_up(self, within: float) -> bool:
        deadline, last = time.monotonic() + within, [len(self.pushed) - 1] * BEACONS
        while any(node.beacons(self.site.tokens[-1]) != last for node in self.nodes):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("winze", type=Path, help="the built binary")
    parser.add_argument("--seconds", type=int, default=300, help="from 120 to 3600 (default 300)")
    options = parser.parse_args()
    if not 120 <= options.seconds <= 3600:
        parser.error("--seconds is from 120 to 3600")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store, stop = stack.enter_context(seaweed()), threading.Event()
        site = Site(folder, [secrets.token_hex() for _ in range(65)])
        site.source = f'url = "file://{folder}/tree"\npoll_seconds = 1'
        site.more = (
            f'[store]\nurl = "{store.environment["WINZE_TEST_STORE"]}/load"\ngrace_seconds = 60\n'
        )
        site.plant()
        serve = [str(options.winze.resolve()), "--config", str(folder / "winze.toml"), "serve"]
        writer = Node(serve, folder / "writer", store)
        replicas = [Node([*serve, "--replica"], folder / f"replica{n}", store) for n in range(3)]
        cluster = Cluster(site, [writer, *replicas])
        cluster.commit()
        for node in cluster.nodes:
            node.start()
            stack.callback(node.kill)
        if not cluster.has_caught_up(120):
            raise SystemExit("the replicas did not load")

        pool = stack.enter_context(ThreadPoolExecutor(64 + len(replicas)))
        stack.callback(stop.set)
        clients = [
            pool.submit(client, site, replicas[n % 3].port, n, stop, 0.25) for n in range(64)
        ]
        watchers = [pool.submit(cluster.watch, replica, stop) for replica in replicas]
        cluster.run(options.seconds, [writer, replicas[0], store])
        is_whole = cluster.has_caught_up(30)
        stop.set()
        tallies = [it.result() for it in clients]
        for watcher in watchers:
            watcher.result()

    statuses = sum((tally.statuses for tally in tallies), Counter[str]())
    leaks = [leak for tally in tallies for leak in tally.leaks]
    restricted, delays = sum(tally.restricted for tally in tallies), sorted(cluster.delays)
    rows = {
        "statuses": ", ".join(f"{name}: {count}" for name, count in sorted(statuses.items())),
        "restricted": f"{restricted} replies held restricted text that their caller may read",
        "leaks": "; ".join([str(len(leaks)), *leaks[:5]]),
        "wrong": "; ".join([str(len(cluster.faults)), *cluster.faults[:5]]),
        "commits": f"{len(cluster.pushed)}, {'all' if is_whole else 'NOT all'} shown in the end",
        "delay": f"median {delays[len(delays) // 2]:.1f} s, worst {delays[-1]:.1f} s",
    }
    for name, row in rows.items():
        print(f"{name:12}{row}")
    is_answered = not any(name.startswith("tool error") or name == "500" for name in statuses)
    is_right = restricted > 0 and not leaks and not cluster.faults and is_answered
    sys.exit(not (is_right and is_whole and delays[-1] <= LONGEST_DELAY))


if __name__ == "__main__":
    main()
