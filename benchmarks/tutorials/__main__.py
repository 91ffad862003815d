"""Check the tutorial programs against PyTensor, and time a training step of each beside it."""

import argparse
import signal
import sys
from pathlib import Path

from benchmarks import measure, report
from benchmarks.tutorials import NAMES, load
from benchmarks.worker import Failure

RUNNERS = ["numba", "numpy", "pytensor"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tutorials", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"any of {', '.join(NAMES)}; by default all")
    add("--rounds", type=int, choices=range(1, 1000), default=5, metavar="N")
    add("--out", type=Path, metavar="FILE", help="a JSON file; rows not run now are kept")
    options = parser.parse_args()
    if unknown := set(options.names).difference(NAMES):
        parser.error(f"there is no program {min(unknown)!r}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Leave no stopped worker behind.
    rows = {}
    try:
        for name in options.names or NAMES:
            print(f"Running {name}", file=sys.stderr)
            program = vars(load(name))
            problem = {"kind": "tutorial", "name": name, "tolerance": 1e-3}
            runners, calls = program.get("RUNNERS", RUNNERS), program.get("CALLS", 200)
            title = program["__doc__"].splitlines()[0]
            row = measure.compare(title, problem, runners, calls, options.rounds)
            command = f"{parser.prog} {name} --rounds {options.rounds}"
            rows[name] = row | report.speedups(row["values"]) | report.provenance(command)
            if options.out:
                report.update(options.out, rows)
    except (Failure, KeyboardInterrupt) as error:
        sys.exit(f"{name}: {str(error) or 'interrupted'}")
    finally:
        print(report.table(rows))


if __name__ == "__main__":
    main()
