"""Results as a table, and as a JSON file that is updated a row at a time."""

import json
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from benchmarks.measure import Row
from benchmarks.runners import BARE_PRODUCT, PEERS, RUNNERS
from benchmarks.worker import thread_count
from gan2014.files import save_json
from gan2014.provenance import environment

FORMAT = 1


def provenance(command: str) -> dict[str, Any]:
    """Kept with each row, since the rows of one file may come from different runs."""
    found = environment("numba")
    peers = ("jax", "jaxlib", "torch", "pytensor")
    versions = {d.name: d.version for name in peers for d in metadata.distributions(name=name)}
    blas = {
        f"{pool['internal_api']} {pool['version']} {pool.get('architecture', '')}".strip()
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "command": command,
        "commit": found["commit"],
        "versions": found["versions"] | versions,
        "hardware": found["hardware"] | {"threads": thread_count(), "blas": sorted(blas)},
    }


def speedups(values: dict[str, float]) -> dict[str, Any]:
    """The fastest peer's time over each back end's: above 1, minigrad is ahead."""
    peers = [peer for peer in PEERS if peer in values]
    if not peers:
        return {}
    best = min(peers, key=values.__getitem__)
    ratios = {ours: values[best] / values[ours] for ours in ("numba", "numpy") if ours in values}
    return {"fastest_peer": best, "speedup": ratios}


def load(path: Path) -> dict[str, Row]:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if not isinstance(stored, dict) or stored.get("benchmarks_format") != FORMAT:
        raise ValueError("it is not a results file of this harness")
    return stored["rows"]


def update(path: Path, rows: dict[str, Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    save_json(path, {"benchmarks_format": FORMAT, "rows": load(path) | rows})


def table(rows: dict[str, Row]) -> str:
    """Times, peak memory, and then the rows that concern minigrad alone."""
    times, memory, notes = [], [], []
    for name, row in rows.items():
        values = row["values"]
        if values.keys() <= {*RUNNERS, BARE_PRODUCT}:
            ratios = [row.get("speedup", {}).get(ours) for ours in ("numba", "numpy")]
            times.append(_line(f"{name} ({row['unit']})", [*map(values.get, RUNNERS), *ratios]))
            if "peak_mb" in row:
                memory.append(_line(name, [*map(row["peak_mb"].get, RUNNERS)]))
            if BARE_PRODUCT in values:
                notes.append(f"{name}: its bare product takes {_cell(values[BARE_PRODUCT])} ms")
        else:
            notes.append(f"{row['title']} ({row['unit']})")
            notes += [_line(f"  {label}", [value]) for label, value in values.items()]
    blocks = [
        times and [_line("time", [*RUNNERS, "peer/numba", "peer/numpy"]), *times],
        memory and [_line("peak memory (MB)", [*RUNNERS]), *memory],
        notes,
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    return "-" if value is None else str(value)


def _line(label: str, cells: list[Any]) -> str:
    widths = [max(len(heading), 7) + 2 for heading in (*RUNNERS, "peer/numba", "peer/numpy")]
    return f"{label:24}" + "".join(_cell(c).rjust(w) for c, w in zip(cells, widths, strict=False))
