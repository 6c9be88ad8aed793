"""Time and memory of the `nullbus` command, against the least that any program would need."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.figures import Figure, Run
from benchmarks.speed.scans import HUGE, SCREEN, TINY, USUAL, write_scans

NULLBUS, PROGRAM = ("-m", "nullbus_model.cli"), ("-m", "benchmarks.speed.programs")
BARE = "decoding and the bare network"
REOPEN = "import sys; from nullbus_model import Workspace; Workspace.open(sys.argv[1]).statuses('Ann')"
# Size, frames, whether they are one clip, and whether the bare network is timed beside them.
LOADS = (
    (TINY, 60, False, True),
    (USUAL, 200, False, True),
    (SCREEN, 60, False, True),
    (HUGE, 16, False, True),
    (SCREEN, 30, True, True),
    (USUAL, 300, True, True),
    (USUAL, 2000, False, False),
)


class Spent(NamedTuple):
    seconds: float
    peak_mb: float
    last_word: str


def python(*arguments: object) -> Spent:
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        words = process.stdout.read().split()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Spent(time.perf_counter() - start, peak_mb, words[-1] if words else "")


def figures(run: Run) -> Iterator[Figure]:
    def folder() -> str:
        return tempfile.mkdtemp(dir=run.scratch)

    def best(*arguments: object) -> float:
        return min(python(*arguments).seconds for _ in range(run.count(3)))

    one = write_scans(run.scratch / "one", USUAL, 1)
    yield Figure("nullbus --help", best(*NULLBUS, "--help"), "s")
    cold = min(python(*NULLBUS, "segment", one, "--out", folder()).seconds for _ in range(run.count(3)))
    yield Figure(
        "one image from a cold start", cold, "s", "importing torch and timm", best("-c", "import torch, timm")
    )

    one_mb = python(*PROGRAM, "whole", one, folder()).peak_mb
    if run.data:
        real = Path(folder())
        paths = [path for path in sorted(run.data.rglob("benign*).png")) if "mask" not in path.name]
        for path in paths[:: max(len(paths) // run.count(100), 1)][: run.count(100)]:
            shutil.copy(path, real)
        whole, bare = (
            float(python(*PROGRAM, *program).last_word)
            for program in (("whole", real, folder()), ("bare", real))
        )
        yield Figure(f"segment {len(list(real.iterdir()))} files of BUSI", whole, "s", BARE, bare)
    for number, (size, full, as_clip, is_compared) in enumerate(LOADS):
        count = run.count(full)
        name = f"{count} {'frames' if as_clip else 'files'} of {size}"
        scans = write_scans(run.scratch / str(number), size, count, as_clip=as_clip)
        _, peak_mb, seconds = python(*PROGRAM, "whole", scans, folder())
        bare = (BARE, float(python(*PROGRAM, "bare", scans).last_word)) if is_compared else ()
        yield Figure(f"segment {name}", float(seconds), "s", *bare)
        yield Figure(f"peak memory, {name}", peak_mb, "MB", f"one image of {USUAL}", one_mb)
        if full < 300:
            continue
        study = folder()
        yield Figure(
            f"save an edit among {name}",
            1000 * float(python(*PROGRAM, "review", scans, study).last_word),
            "ms",
        )
        yield Figure(f"reopen {name}", best("-c", REOPEN, study), "s")
        yield Figure(
            f"measure {name}", python(*NULLBUS, "measure", study, "--out", f"{folder()}/t.csv").seconds, "s"
        )
        yield Figure(
            f"export the masks of {name}", python(*NULLBUS, "export", study, "--out", folder()).seconds, "s"
        )
