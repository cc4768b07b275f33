"""A small project in a scratch folder, and winze serving it."""

import hashlib
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CONFIGURATION = """\
[[repo]]
name = "app"
path = "app"
readers = ["all"]

[[user]]
name = "client"
groups = ["all"]
token_sha256 = "{digest}"

# These checks are about the protocol, so they do without vectors.
[models]
embedder = "./none"
"""


@dataclass(frozen=True)
class Project:
    """`command` starts a command line for it, and `token` is its one user's."""

    folder: Path
    command: list[str]
    token: str


@contextmanager
def indexed_project(winze: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, token = Path(scratch), secrets.token_hex()
        (folder / "app").mkdir()
        (folder / "app/greet.py").write_text('def greet(name):\n    return f"hello {name}"\n')
        digest = hashlib.sha256(token.encode()).hexdigest()
        (folder / "winze.toml").write_text(CONFIGURATION.format(digest=digest))
        places = [f"WINZE_{name.upper()}={folder / name}" for name in ("cache", "state", "index")]
        command = ["env", *places, winze, "--config", str(folder / "winze.toml")]
        subprocess.run([*command, "index", "--text-only"], check=True, timeout=60)
        yield Project(folder, command, token)


@contextmanager
def serving(project: Project) -> Iterator[int]:
    """Runs `winze serve` on loopback, and gives its port."""
    log = project.folder / "server.log"
    with log.open("w") as errors:
        command = [*project.command, "serve", "--listen", "127.0.0.1:0"]
        server = subprocess.Popen(command, stderr=errors)
    try:
        deadline = time.monotonic() + 60
        while not (listening := re.search(r"listening on \S+:(\d+)\n", log.read_text())):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"winze did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield int(listening[1])
    finally:
        server.terminate()
        server.wait(60)
