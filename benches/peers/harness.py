"""What the comparisons share: the corpus, workers, and interleaved timing."""

import json
import random
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

Json = Any
Command = Sequence[str | Path]


class Lines:
    """A process that answers each line of JSON with another."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def send(self, message: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, **request: Json) -> Json:
        assert self.process.stdout
        self.send(request)
        return json.loads(self.process.stdout.readline())


@contextmanager
def started(command: Command) -> Iterator[Lines]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Lines(process)


class Mcp:
    """A client of `winze mcp`."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        client = {"name": "bench", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        lines.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        while self.call("list_repos")["repos"][0]["state"] != "ready":
            time.sleep(0.1)

    def request(self, method: str, **params: Json) -> Json:
        return self.lines.ask(jsonrpc="2.0", id=1, method=method, params=params)["result"]

    def call(self, tool: str, **arguments: Json) -> Json:
        return self.request("tools/call", name=tool, arguments=arguments)["structuredContent"]

    def search(self, query: str, **arguments: Json) -> Json:
        return self.call("search_code", query=query, **arguments)


@contextmanager
def mcp(winze: Command) -> Iterator[Mcp]:
    with started([*winze, "mcp"]) as lines:
        yield Mcp(lines)


def seconds(work: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def run(command: Command, **options: Any) -> bytes:
    """The output of a command. Status 1 is a search that found nothing."""
    done = subprocess.run(command, capture_output=True, **options)
    if done.returncode not in (0, 1):
        raise SystemExit(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
    output: bytes = done.stdout
    return output


def interleaved(rivals: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """The median time of each rival, over rounds in which each takes one turn."""
    times = [{name: rival() for name, rival in rivals.items()} for _ in range(rounds)]
    return {name: median(turn[name] for turn in times) for name in rivals}


@dataclass
class Bench:
    scratch: Path
    binary: Path
    worker: Path
    ratios: dict[str, float] = field(default_factory=dict)

    @property
    def corpus(self) -> Path:
        return (self.scratch / "linux").resolve()

    @property
    def index(self) -> Path:
        return self.scratch / "index"

    def winze(self, tree: Path | None = None, index: Path | None = None) -> list[str | Path]:
        return [self.binary, "-C", tree or self.corpus, "--index", index or self.index]

    def ripgrep(self, *arguments: str) -> bytes:
        flags = ["--no-config", "--no-ignore", "--hidden", "--crlf", "--no-filename"]
        return run(["rg", *flags, *arguments, self.corpus])

    @cached_property
    def prompts(self) -> list[str]:
        """Text that people wrote about this code: the prompts of its configuration options."""
        text = self.ripgrep("--glob", "Kconfig*", r'^\s+(bool|tristate) "').decode()
        prompts = sorted(set(re.findall(r'"([^"\n]+)"', text)))
        return random.Random(1).sample([p for p in prompts if 2 <= len(p.split()) <= 15], 600)

    @property
    def queries(self) -> list[str]:
        return self.prompts[:300]

    def record(self, key: str, ratio: float, detail: str) -> None:
        self.ratios[key] = round(ratio, 3)
        print(f"{key:22} {ratio:8.2f}   {detail}", flush=True)
