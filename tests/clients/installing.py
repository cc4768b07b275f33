"""Install a release as a new user would, with no cargo and empty caches, and search by meaning.

Usage: installing.py FOLDER

The folder holds what packaging/release.py built. uv must be on the PATH.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

FILES = {
    "net.py": "def retry_with_backoff(action):\n    for n in range(5):\n        sleep(2**n)\n",
    "paint.py": "def hex_to_rgb(code):\n    return bytes.fromhex(code)\n",
}
# It has no word of the code, so only vectors can answer it.
QUESTION = "convert a colour string"
# The default models need no ONNX Runtime, and an exported graph does.
EXPORTED = """
[[repo]]
name = "project"
path = "project"

[models]
embedder = "Xenova/all-MiniLM-L6-v2"
"""
# What leads to this machine's mirrors and certificates.
NETWORK = (
    "PIP_",
    "UV_",
    "SSL_",
    "HF_ENDPOINT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
)


class User:
    """Has a project, an empty home folder, and a PATH with only `tools` and what they install."""

    def __init__(self, home: Path, *tools: str) -> None:
        self.home, self.project, self.bin = home, home / "project", home / ".local/bin"
        self.cache = home / "cache"
        self.project.mkdir()
        self.bin.mkdir(parents=True)
        for name, text in FILES.items():
            (self.project / name).write_text(text)
        for tool in ("git", *tools):
            (self.bin / tool).symlink_to(shutil.which(tool) or sys.exit(f"{tool} is missing"))
        self.env = {k: v for k, v in os.environ.items() if k.upper().startswith(NETWORK)}
        self.env |= {"HOME": str(home), "PATH": str(self.bin), "WINZE_CACHE": str(self.cache)}

    def run(self, *command: str | Path) -> bytes:
        return subprocess.check_output(command, cwd=self.project, env=self.env, timeout=600)

    def search(self, *winze: str | Path) -> None:
        check(json.loads(self.run(*winze, "search", "--json", QUESTION)))

    def search_with_runtime(self, *winze: str | Path) -> None:
        (self.home / "winze.toml").write_text(EXPORTED)
        self.search(*winze, "--config", self.home / "winze.toml")

    async def search_over_mcp(self, winze: Path) -> None:
        server = StdioServerParameters(
            command=str(winze), args=["mcp"], env=self.env, cwd=self.project
        )
        async with asyncio.timeout(600), Client(server) as client:
            while True:
                [repo] = (await client.call_tool("list_repos", {})).structured_content["repos"]
                if repo["state"] == "ready" and repo["embedded"] == 1:
                    break
                await asyncio.sleep(0.2)
            check((await client.call_tool("search_code", {"query": QUESTION})).structured_content)

    def has_fetched_runtime(self) -> bool:
        return any(self.cache.glob("runtime/libonnxruntime*"))


def check(reply: Any) -> None:
    assert reply["mode"] == "hybrid" and reply["results"][0]["path"] == "paint.py", reply


def check_share(prefix: Path) -> None:
    assert (prefix / "share/man/man1/winze.1").is_file()
    notices = (prefix / "share/doc/winze/THIRD-PARTY-NOTICES").read_text(encoding="utf-8")
    assert all(holder in notices for holder in ("Adobe", "PDFium", "tree-sitter"))


def with_pip(home: Path, wheel: Path) -> None:
    user, venv = User(home), home / "venv"
    user.run(sys.executable, "-m", "venv", venv)
    user.run(venv / "bin/pip", "install", "--quiet", "--no-compile", wheel)
    check_share(venv)
    user.search_with_runtime(venv / "bin/winze")
    shutil.rmtree(user.cache)
    asyncio.run(user.search_over_mcp(venv / "bin/winze"))
    # The oldest that the wheel allows.
    user.run(venv / "bin/pip", "install", "--quiet", "--no-compile", "onnxruntime==1.22.0")
    user.search_with_runtime(venv / "bin/winze")
    assert not user.has_fetched_runtime()


def with_uvx(home: Path, wheel: Path) -> None:
    user = User(home, "uv", "uvx")
    user.search_with_runtime("uvx", "--quiet", "--python", sys.executable, "--from", wheel, "winze")
    assert not user.has_fetched_runtime()


def from_archive_with_uv(home: Path, archive: Path) -> None:
    user = User(home, "uv")
    user.env["UV_PYTHON"] = sys.executable
    subprocess.run(
        ["tar", "-xzf", archive, "--strip-components=1", "-C", home / ".local"], check=True
    )
    check_share(home / ".local")
    user.search("winze")
    assert not user.has_fetched_runtime()
    user.search_with_runtime("winze")
    assert user.has_fetched_runtime()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    for way, kind in ((with_pip, "whl"), (with_uvx, "whl"), (from_archive_with_uv, "tar.gz")):
        [file] = Path(sys.argv[1]).resolve().glob(f"*.{kind}")
        with tempfile.TemporaryDirectory() as folder:
            way(Path(folder), file)
        print(f"ok  installed {way.__name__.replace('_', ' ')}")
