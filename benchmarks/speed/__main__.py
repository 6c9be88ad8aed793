"""Time each feature through each way in, on simulated scans from 128 px to 4K. Made for Linux.

    python -m benchmarks.speed                  # every part: about 25 minutes on two cores
    python -m benchmarks.speed device           # images a second on this machine's GPU
    python -m benchmarks.speed --quick --out /tmp/speed.csv

Each part runs in a process of its own, and replaces its own rows in the table.
"""

import argparse
import csv
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.figures import COLUMNS, Run

PARTS = (
    "peer",
    "python_api",
    "formats",
    "command_line",
    "napari_panel",
    "napari_review",
    "slicer_worker",
    "training",
    "device",
    "precision",
)


def run_part(part: str, options: argparse.Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        run = Run(Path(scratch), options.quick, options.data, options.model)
        for figure in importlib.import_module(f"benchmarks.speed.{part}").figures(run):
            print(f"{part}: {figure}", flush=True)
            rows.append((part, *figure.cells))
    if not rows:
        return print(f"{part}: nothing was measured, so its rows stay. See --data and --model.")
    if options.out.exists():
        with options.out.open(newline="", encoding="utf-8") as file:
            rows += [row for row in list(csv.reader(file))[1:] if row[0] != part]
    with options.out.open("w", newline="", encoding="utf-8") as file:
        rows.sort(key=lambda row: PARTS.index(row[0]))
        csv.writer(file, lineterminator="\n").writerows([("part", *COLUMNS), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all if left out")
    parser.add_argument("--data", type=Path, help="the public sets, for the rows on real scans")
    parser.add_argument("--model", type=Path, help="for precision: one that held out some of the data")
    parser.add_argument("--quick", action="store_true", help="few images and repeats")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results" / "speed.csv")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    if options.only:
        return run_part(options.only, options)
    failed = []
    for part in options.parts or PARTS:
        command = [sys.executable, "-m", "benchmarks.speed", *sys.argv[1:], "--only", part]
        if part.startswith("napari") and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            command = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24", *command]
        failed += [part] * bool(subprocess.run(command, check=False).returncode)
    sys.exit(f"These parts failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
