"""Run a command beside an S3 server of its own, on loopback.

Usage: seaweed.py COMMAND...

The server is SeaweedFS, whose `weed` must be on the PATH. The command gets its address and keys in
the usual variables, and the URL of an empty bucket in WINZE_TEST_STORE.
"""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

BUCKET = "winze"
SERVICES = ["master", "volume", "filer", "s3"]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def status(port: int, method: str, path: str, body: bytes | None = None) -> int:
    """0 if nothing answers."""
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request(method, path, body)
        return connection.getresponse().status
    except (OSError, HTTPException):
        return 0
    finally:
        connection.close()


class Seaweed:
    def __init__(self, folder: Path) -> None:
        names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
        self.folder, self.ports = folder, dict(zip(names, free_ports(len(names)), strict=True))
        self.environment = {
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT": f"http://127.0.0.1:{self.ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "NO_PROXY": "127.0.0.1",
            "WINZE_TEST_STORE": f"s3://{BUCKET}",
        }

    def start(self) -> None:
        """Returns once it takes writes."""
        flags = [f"-{name}={port}" for name, port in self.ports.items()]
        flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3"]
        flags += ["-s3.port.iceberg=0", "-volume.max=64", "-master.volumeSizeLimitMB=1024"]
        log = self.folder / "log"
        with log.open("a") as out:
            self.process = subprocess.Popen(
                ["weed", "server", f"-dir={self.folder}", *flags],
                env=os.environ | self.environment,
                cwd=self.folder,
                stdout=out,
                stderr=out,
            )
        deadline, filer = time.monotonic() + 120, self.ports["filer.port"]
        while not (
            status(self.ports["s3.port"], "GET", "/status") == 200
            and status(filer, "PUT", f"/buckets/{BUCKET}/ready", bytes(4096)) == 201
        ):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise SystemExit(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.2)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def seaweed() -> Iterator[Seaweed]:
    with tempfile.TemporaryDirectory() as folder:
        server = Seaweed(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.kill()


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    with seaweed() as server:
        code = subprocess.run(sys.argv[1:], env=os.environ | server.environment).returncode
    sys.exit(code)


if __name__ == "__main__":
    main()
