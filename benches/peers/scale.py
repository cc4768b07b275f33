"""Chromium, Firefox and LLVM as one tree, beside Linux."""

import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

from harness import Bench, Mcp, interleaved, mcp
from product import build_index, hybrid_times, own_memory, size_of

EDITED = "chromium/base/values.cc"


def shown_after(server: Mcp, file: Path, text: bytes, mark: str) -> float:
    file.write_bytes(text + f"// {mark}\n".encode())
    start = time.perf_counter()
    while not server.search(mark, mode="exact")["results"]:
        time.sleep(0.002)
    return time.perf_counter() - start


def scale(bench: Bench) -> None:
    folder = bench.scratch / "huge"
    tree, index = folder / "tree", folder / "index"
    subprocess.run([Path(__file__).with_name("get-huge"), folder], check=True)
    winze, is_new = bench.winze(tree, index), not index.exists()
    took, peak = build_index(winze)
    if is_new:
        detail = f"built in {took:.0f} s, into {size_of(index) / 1e9:.1f} GB"
        bench.record("scale_build_megabytes", peak, detail)

    with mcp(winze) as huge, mcp(bench.winze()) as linux:
        p50s = interleaved(
            {
                name: partial(lambda server: median(hybrid_times(bench, server)), server)
                for name, server in [("huge", huge), ("linux", linux)]
            },
            3,
        )
        detail = f"{p50s['huge'] * 1e3:.1f} ms, and {p50s['linux'] * 1e3:.1f} ms on Linux"
        bench.record("scale_p50", p50s["huge"] / p50s["linux"], detail)

        file, waits = tree / EDITED, []
        text = file.read_bytes()
        try:
            for number in range(15):
                waits.append(shown_after(huge, file, text, f"saved edit {number}."))
                time.sleep(0.3)
        finally:
            file.write_bytes(text)
        bench.record("scale_edit_ms", median(waits) * 1e3, f"{max(waits) * 1e3:.0f} ms at worst")
        held = own_memory(huge.lines.process.pid)
        bench.record("scale_megabytes", held, "held by the server besides mapped files")
