"""Run the comparisons, print a table of ratios, and write them to target/peers.json.

Usage: compare.py SCRATCH WINZE WORKER [PART...]
"""

import json
import sys
from pathlib import Path

import embedding
import interfaces
import limits
import product
import scale
import text
import vectors
from harness import Bench, run, seconds

PARTS = {
    "hnsw": vectors.hnsw,
    "recall": vectors.recall_in_index,
    "embed": embedding.embed,
    "bm25": text.bm25,
    "bm25_best": text.bm25_best,
    "regex": text.regex,
    "common": text.common,
    "grep": text.grep,
    "limits": limits.limits,
    "latency": product.latency,
    "interfaces": interfaces.interfaces,
    "layout": product.layout,
    "references": product.references,
    "access": product.access,
    "build": product.build,
    "fresh": product.fresh,
    "scale": scale.scale,
}
# It takes an hour and 30 GB of disk, so it runs only when it is named.
USUAL = [name for name in PARTS if name != "scale"]


def main() -> None:
    scratch, binary, worker, *chosen = sys.argv[1:]
    if unknown := set(chosen) - set(PARTS):
        raise SystemExit(f"unknown parts {sorted(unknown)}; there are {', '.join(PARTS)}")
    # The peers are installed programs. The file that a linker has just written starts more slowly
    # than a copy, since the system holds it in small pages.
    installed = Path(scratch, "winze")
    installed.write_bytes(Path(binary).read_bytes())
    installed.chmod(0o700)
    bench = Bench(Path(scratch), installed, Path(worker))
    output = Path(__file__).parents[2] / "target/peers.json"
    output.parent.mkdir(exist_ok=True)
    if chosen and output.exists():
        bench.ratios = json.loads(output.read_text())
    print("Indexing Linux, which the first time takes a while.", flush=True)
    took = seconds(run, [*bench.winze(), "index"])
    print(f"That took {took:.0f} s.", flush=True)
    for name in chosen or USUAL:
        PARTS[name](bench)
        output.write_text(json.dumps(bench.ratios, indent=2) + "\n")


if __name__ == "__main__":
    main()
