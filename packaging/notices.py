"""The licence notices of all that is built into the program."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# Sought at any depth, since crates keep the terms of their data and C sources beside those.
NOTICE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*\.(rs|c|h|py)$)", re.I)
RULE = "=" * 100

OPENING = """\
winze holds the works below, under the terms that follow their names. Where a crate comes with no
text of its own, the standard ones in LICENSE-MIT and LICENSE-APACHE apply. Each crate is used
unchanged, and `cargo vendor` in winze's source fetches the source of all of them.

It also holds Rust's standard library (MIT OR Apache-2.0, The Rust Project Developers), and a table
distilled from IBM's granite-embedding-small-english-r2 (Apache-2.0).
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, text=True)


def linked_crates() -> list[dict[str, Any]]:
    """Other people's crates in the program, as it is built for this machine."""
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [it for it in crates if it["source"] and (it["name"], f"v{it['version']}") in linked]


def own_notices(crate: dict[str, Any]) -> dict[Path, str]:
    folder = Path(crate["manifest_path"]).parent
    files = (it for it in sorted(folder.rglob("*")) if NOTICE.match(it.name) and it.is_file())
    return {it.relative_to(folder): it.read_text("utf-8", "replace").strip() for it in files}


def notices_of(crate: dict[str, Any], crates: list[dict[str, Any]]) -> dict[Path, str]:
    """A repository with several crates often publishes its licence with only one of them."""
    origin = (crate["repository"], crate["license"])
    siblings = [
        it for it in crates if it["repository"] and (it["repository"], it["license"]) == origin
    ]
    return next(filter(None, map(own_notices, [crate, *siblings])), {})


def notices() -> str:
    """Each distinct text once, after the names of all that come with it."""
    holders: dict[str, list[str]] = {}
    crates = linked_crates()
    for crate in crates:
        name = f"{crate['name']} {crate['version']} ({crate['license']})"
        found = notices_of(crate, crates)
        for file, text in found.items():
            holders.setdefault(text, []).append(f"{name}: {file}")
        if not found:
            if not {"MIT", "Apache-2.0"} & set(re.split(r" OR |/", crate["license"] or "")):
                raise SystemExit(f"{name} has no licence file, and no licence whose text we ship")
            authors = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
            holders.setdefault(f"Copyright {authors}", []).append(name)
    parts = ["\n".join([RULE, *names, RULE, "", text, ""]) for text, names in holders.items()]
    return "\n".join([OPENING, *parts])
