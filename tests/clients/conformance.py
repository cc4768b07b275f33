"""Run the server scenarios of the MCP conformance suite that need no fixtures.

Usage: conformance.py WINZE
"""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from project import indexed_project, serving

# The scenarios about sessions are left out, since winze has none.
IN_BOTH = [
    "completion-complete",
    "dns-rebinding-protection",
    "prompts-list",
    "resources-list",
    "tools-list",
]
SCENARIOS = {
    "2025-11-25": [
        *IN_BOTH,
        "logging-set-level",
        "ping",
        "server-initialize",
    ],
    "2026-07-28": [
        *IN_BOTH,
        "caching",
        "http-header-validation",
        "sep-2164-resource-not-found",
        "server-sse-multiple-streams",
        "server-stateless",
    ],
}
# Checks inside those scenarios that call a tool which only the suite's own server has.
NEED_FIXTURES = {
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-no-log-without-loglevel",
    "sep-2575-server-rejects-undeclared-capability",
}


@contextmanager
def adding_token(port: int, token: str) -> Iterator[int]:
    """The suite cannot send a token, so this proxy adds one. It changes no other header."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as winze:
                winze.putrequest(self.command, "/mcp", skip_host=True, skip_accept_encoding=True)
                for name, value in self.headers.items():
                    winze.putheader(name, value)
                winze.putheader("Authorization", f"Bearer {token}")
                winze.endheaders(body)
                response = winze.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() not in ("connection", "transfer-encoding"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.read())

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_port
        finally:
            proxy.shutdown()


def passes(url: str, version: str, scenario: str) -> bool:
    with tempfile.TemporaryDirectory() as results:
        options = ["--url", url, "--spec-version", version, "--scenario", scenario, "-o", results]
        command = ["conformance", "server", *options]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        reports = Path(results).rglob("checks.json")
        checks = [check for report in reports for check in json.loads(report.read_text())]
    passed = [check for check in checks if check["status"] == "SUCCESS"]
    failed = [c for c in checks if c["status"] == "FAILURE" and c["id"] not in NEED_FIXTURES]
    good = bool(passed) and not failed
    print(f"{'ok' if good else 'FAILED'}  {version} {scenario}: {len(passed)} of {len(checks)}")
    for check in failed:
        print(f"    {check['id']}: {check.get('errorMessage')}")
    if not checks:
        print(ran.stdout, ran.stderr)
    return good


def main(winze: str) -> None:
    with (
        indexed_project(winze) as project,
        serving(project) as port,
        adding_token(port, project.token) as proxy,
    ):
        url = f"http://127.0.0.1:{proxy}/mcp"
        results = [
            passes(url, version, name) for version in SCENARIOS for name in SCENARIOS[version]
        ]
    sys.exit(not all(results))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(sys.argv[1])
