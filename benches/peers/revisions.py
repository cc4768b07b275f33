"""Time worktrees, branches and the search of diffs, on text alone.

It makes git repositories in SCRATCH and keeps them: one of TREE, such as Linux's source, and one of
Django's releases, which pip fetches. TREE itself is only read. Indexes are built anew each time.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from statistics import geometric_mean, median

from harness import Command, interleaved, mcp, run, seconds

BRANCHES = 20
RELEASES = (
    "3.0 3.0.7 3.1 3.1.7 3.2 3.2.9 3.2.20 4.0 4.0.7 4.1 4.1.7 4.2 4.2.9 5.0 5.0.7 5.1 5.1.7 5.2"
)
# Each means the same to git and to winze.
PATTERNS = [
    "ugettext_lazy",
    "DEFAULT_AUTO_FIELD",
    "^class GeneratedField",
    "def a(get|create|update)_or_",
    "RemovedInDjango[45]1Warning",
    "^from asgiref",
    "pytz[.]timezone",
    "iterations = [0-9]+$",
    "SECURE_[A-Z_]+_POLICY",
    "^ +raise NotSupportedError",
    "strip_tags",
    "no such text anywhere",
]
SEARCHES = [
    ("keyword", "retry the request after a timeout"),
    ("keyword", "usb gadget serial console"),
    ("keyword", "page cache writeback"),
    ("exact", "kmem_cache_alloc_node"),
    ("exact", "unable to handle"),
    ("regex", r"spin_lock_irqsave\(&\w+->queue_lock"),
]


def git(repository: Path, *arguments: str | Path, given: bytes | None = None) -> str:
    settings = ["user.name=Bench", "user.email=bench@example.invalid", "gc.auto=0"]
    command = ["git", "-C", repository, *(f for it in settings for f in ("-c", it)), *arguments]
    return subprocess.run(command, input=given, check=True, capture_output=True).stdout.decode()


def repository_of(tree: Path, scratch: Path) -> Path:
    repository = scratch / tree.name
    if not (repository / ".git").exists():
        shutil.copytree(tree, repository, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        git(repository, "init", "--initial-branch=main")
        # With this setting it writes one pack, and no loose objects.
        git(repository, "-c", "core.bigFileThreshold=1", "add", "--all", "--force")
        git(repository, "commit", "--message=Import")
    return repository


def some_files(repository: Path, count: int | None, seed: int) -> list[str]:
    """`count` files of code, or as many as a hundredth of all files."""
    files = git(repository, "ls-files").splitlines()
    code = [it for it in files if it.endswith((".c", ".py")) and not (repository / it).is_symlink()]
    return random.Random(seed).sample(code, count or len(files) // 100)


def empty_cache(folder: Path) -> list[str | Path]:
    shutil.rmtree(folder, ignore_errors=True)
    return ["env", f"WINZE_CACHE={folder}", f"WINZE_STATE={folder / 'state'}"]


def megabytes(folder: Path) -> float:
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum({file.st_ino: file.st_size for file in files}.values()) / 1e6


def report(key: str, ratio: float, detail: str) -> None:
    print(f"{key:16} {ratio:8.3f}   {detail}; load {os.getloadavg()[0]:.1f}", flush=True)


def worktree(winze: Path, scratch: Path, tree: Path) -> None:
    first, second = repository_of(tree, scratch), scratch / f"{tree.name}-second"
    if not second.exists():
        git(first, "worktree", "add", "--detach", second)
        for path in some_files(first, 100, 0):
            with open(second / path, "a") as file:
                file.write("/* only_in_the_second */\n")
    cache = scratch / "cache-worktree"
    command, times, sizes = [*empty_cache(cache), winze], [], []
    for folder, lines in [(first, 0), (second, 100)]:
        search = [*command, "-C", folder, "search", "--mode=exact", "only_in_the_second"]
        # This reads every file into the page cache.
        run(["git", "-C", folder, "grep", "--quiet", "no such text anywhere"])
        times.append(seconds(run, search))
        sizes.append(megabytes(cache))
        assert len(run(search).splitlines()) == lines
    report("worktree_time", times[1] / times[0], f"{times[1]:.2f} s after {times[0]:.1f} s")
    added = sizes[1] - sizes[0]
    report("worktree_disk", added / sizes[0], f"{added:.1f} MB more than {sizes[0]:.0f} MB")


def add_branches(repository: Path) -> None:
    for number in range(len(git(repository, "branch", "--list", "b/*").split()), BRANCHES):
        stream = f"commit refs/heads/b/{number}\ncommitter B <b@example.invalid> 1 +0000\n".encode()
        stream += b"data 6\nChange\nfrom refs/heads/main^0\n"
        for path in some_files(repository, None, number + 1):
            text = (repository / path).read_bytes() + f"/* on_branch_{number}_ */\n".encode()
            stream += f"M 644 inline {path}\ndata {len(text)}\n".encode() + text
        git(repository, "fast-import", "--quiet", given=stream)


def branches(winze: Path, scratch: Path, tree: Path) -> None:
    repository = repository_of(tree, scratch)
    add_branches(repository)
    commands: dict[str, Command] = {}
    times, sizes = {}, {}
    for name, served in [("one", ["main"]), ("all", ["main", "b/*"])]:
        cache, config = scratch / f"cache-{name}", scratch / f"{name}.toml"
        commands[name] = [*empty_cache(cache), winze, "--config", config]
        config.write_text(
            f"[[repo]]\nname = 'tree'\npath = {json.dumps(str(repository))}\n"
            f"branches = {json.dumps(served)}\n[models]\nembedder = './no-model'\n"
        )
        if name == "all":
            subprocess.run(["cp", "-al", scratch / "cache-one", cache], check=True)
        times[name] = seconds(run, [*commands[name], "index", "--text-only"])
        sizes[name] = megabytes(cache)
    detail = f"{sizes['all']:.0f} MB for {BRANCHES + 1} branches, {sizes['one']:.0f} MB for one"
    report("branches_disk", sizes["all"] / sizes["one"], detail)
    each = times["all"] / BRANCHES
    report("branch_time", each / times["one"], f"{each:.2f} s each, after {times['one']:.1f} s")

    with mcp(commands["one"]) as one, mcp(commands["all"]) as every:
        found = every.search("/* on_branch_", mode="exact", revision="b/7")
        assert found["total"]["files"] == len(some_files(repository, None, 0)), found["total"]
        rng, pairs = random.Random(1), []
        for mode, query in SEARCHES:
            asked = {"query": query, "mode": mode}
            rivals = {
                "one": lambda asked=asked: seconds(one.search, **asked),
                "all": lambda asked=asked: seconds(
                    every.search, **asked, revision=f"b/{rng.randrange(BRANCHES)}"
                ),
            }
            pairs.append(interleaved(rivals, rounds=15 * BRANCHES))
    ratios = [pair["all"] / pair["one"] for pair in pairs]
    one_ms, all_ms = (1000 * median(pair[name] for pair in pairs) for name in ["one", "all"])
    detail = (
        f"{all_ms:.2f} ms in a branch, {one_ms:.2f} ms in the only one; {max(ratios):.2f} at worst"
    )
    report("branches_search", geometric_mean(ratios), detail)


def releases(scratch: Path) -> Path:
    repository, wheels = scratch / "django-releases", scratch / "wheels"
    if repository.exists():
        return repository
    for version in RELEASES.split():
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        if not any((wheels / version).glob("*.whl")):
            run([*pip, "--dest", wheels / version, f"django=={version}"], check=True)
    git(scratch, "init", "--initial-branch=main", repository)
    for version in RELEASES.split():
        shutil.rmtree(repository / "django", ignore_errors=True)
        with zipfile.ZipFile(next((wheels / version).glob("*.whl"))) as wheel:
            wheel.extractall(
                repository, [it for it in wheel.namelist() if it.startswith("django/")]
            )
        git(repository, "add", "--all")
        git(repository, "commit", f"--message=Release {version}")
    git(repository, "gc")
    return repository


def diffs(winze: Path, scratch: Path, _: Path) -> None:
    repository, cache = releases(scratch), scratch / "cache-diffs"
    command = [*empty_cache(cache), winze, "-C", repository]
    build = seconds(run, [*command, "index", "--text-only"])
    pairs = []
    for pattern in PATTERNS:
        log: Command = ["git", "-C", repository, "log", "--format=%H", "-G", pattern]
        search = [*command, "search", "--kind=commit", "--mode=regex", pattern]
        found = {line.split(b":")[1] for line in run(search).splitlines()}
        assert found == set(run(log).split()), f"they differ for {pattern}"
        rivals = {
            "git": lambda log=log: seconds(run, log),
            "winze": lambda search=search: median(seconds(run, search) for _ in range(5)),
            "as_it_is": lambda search=search: seconds(run, [*search, "--no-refresh"]),
        }
        pairs.append(interleaved(rivals, rounds=3))
    ratios = [pair["git"] / pair["winze"] for pair in pairs]
    git_ms, our_ms = (1000 * median(pair[name] for pair in pairs) for name in ["git", "winze"])
    detail = f"{our_ms:.0f} ms, git {git_ms:.0f} ms; {min(ratios):.0f} at worst; the same commits"
    detail += f"; {megabytes(cache):.0f} MB in {build:.1f} s"
    report("diff_search", geometric_mean(ratios), detail)
    ratios = [pair["git"] / pair["as_it_is"] for pair in pairs]
    detail = (
        f"{1000 * median(pair['as_it_is'] for pair in pairs):.1f} ms; {min(ratios):.0f} at worst"
    )
    report("diff_search_alone", geometric_mean(ratios), detail)


if __name__ == "__main__":
    parts = {part.__name__: part for part in [worktree, branches, diffs]}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["winze", "tree", "scratch"]:
        parser.add_argument(name, type=lambda path: Path(path).resolve(), metavar=name.upper())
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    given.scratch.mkdir(parents=True, exist_ok=True)
    for name in given.only or parts:
        parts[name](given.winze, given.scratch, given.tree)
