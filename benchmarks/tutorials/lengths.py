"""Time the Elman network from process start through one step at each of 100 lengths."""

import argparse
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

from benchmarks import measure, report
from benchmarks.worker import Worker

LENGTHS = range(1, 101)
RUNNERS = ["numba", "pytensor"]
CACHES = {"elman-lengths-cold": "empty caches", "elman-lengths-warm": "full caches"}


def seconds(runner: str) -> list[float]:
    """In a first process, and then in one that finds what the first compiled."""
    times = []
    with measure.stored(
        {"kind": "tutorial", "name": "elman", "sizes": {"lengths": LENGTHS}}
    ) as path:
        for _ in CACHES:
            start = time.perf_counter()
            with closing(Worker(runner, path, cache=path.parent)) as worker:
                worker.ask("call", len(LENGTHS))
                times.append(time.perf_counter() - start)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}.lengths", description=__doc__)
    parser.add_argument("--runners", nargs="+", choices=RUNNERS, default=RUNNERS)
    parser.add_argument("--out", type=Path, metavar="FILE", help="a JSON file; other figures stay")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Leave no stopped worker behind.
    stored = report.load(options.out) if options.out else {}
    values = {name: stored.get(name, {}).get("values", {}) for name in CACHES}
    for runner in options.runners:
        print(f"Running {runner}", file=sys.stderr)
        for name, value in zip(CACHES, seconds(runner), strict=True):
            values[name][runner] = value
    title = "process start to an Elman step at each length from 1 to 100"
    rows = {
        name: measure.row(f"{title}, {caches}", "s", values[name])
        | report.speedups(values[name])
        | report.provenance(parser.prog)
        for name, caches in CACHES.items()
    }
    if options.out:
        report.update(options.out, rows)
    print(report.table(rows))


if __name__ == "__main__":
    main()
