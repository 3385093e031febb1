"""Usage: compare_cells.py KILN TABLE...

Imports each O2 table and compares every cell of every kept column with what `kiln explain` gives.
It reads the tables with Python's own csv and json, and has its own copy of the hardware limits.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Table = dict[str, dict[str, dict[str, Any]]]  # Part, row, column.

# Target: its column, warp size, warps on a multiprocessor, and blocks on one.
TARGETS = {
    "cpu": ("default_cpu", 32, 10**9, 10**9),
    "sm_70": ("default", 32, 64, 32),
    "sm_75": ("TURING", 32, 32, 16),
    "sm_80": ("AMPERE", 32, 64, 32),
    "sm_86": ("AMPERE", 32, 48, 16),
    "sm_89": ("ADA", 32, 48, 24),
    "sm_90": ("HOPPER", 32, 64, 32),
    "sm_100": ("BLACKWELL", 32, 64, 32),
    "sm_120": ("BLACKWELL", 32, 48, 24),
    "gfx906": ("VEGA", 64, 40, 16),
    "gfx908": ("MI100", 64, 40, 16),
    "gfx90a": ("MI210", 64, 32, 16),
    "gfx942": ("MI300", 64, 32, 16),
    "gfx1010": ("RDNA", 32, 80, 32),
    "gfx1030": ("RDNA", 32, 64, 32),
    "gfx1100": ("RDNA", 32, 64, 32),
    "gfx1201": ("RDNA", 32, 64, 32),
}


def read_table(path: Path) -> Table:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        return dict(json.loads(text))
    header, *rows = csv.reader(text.splitlines())
    table: Table = {}
    part: dict[str, dict[str, Any]] = {}
    for name, *cells in rows:
        if name.endswith(":"):
            part = table.setdefault(name[:-1], {})
        elif name:
            part[name] = {column: json.loads(cell) for column, cell in zip(header[1:], cells, strict=True) if cell}
    return table


def cell_of(row: dict[str, Any], column: str) -> object:
    return row.get(column, row.get("default"))


def expand(table: Table, cell: object, column: str, warp: int) -> list[int]:
    """A cell's numbers, as O2's preprocessor would give them."""
    if isinstance(cell, list):
        return [expand(table, item, column, warp)[0] for item in cell]
    if not isinstance(cell, str):
        return [cell if isinstance(cell, int) else 0]
    if cell == "GPUCA_WARP_SIZE":
        return [warp]
    part, _, name = cell.removeprefix("GPUCA_").partition("_")
    row = table[part][name] if part in table else table["CORE"][cell.removeprefix("GPUCA_")]
    return expand(table, cell_of(row, column), column, warp)


def expected_values(table: Table, target: str, known: dict[str, Any]) -> dict[str, Any]:
    column, warp, warp_slots, block_slots = TARGETS[target]
    expected = {name: cell_of(row, column) for name, row in (table["CORE"] | table["PAR"]).items()}
    del expected["WARP_SIZE"]
    for name, row in table["LB"].items():
        candidates = (
            expand(table, cell_of(row, column), column, warp),
            expand(table, row.get("default"), column, warp),
            expand(table, row.get("default"), "default", warp),
            expand(table, "GPUCA_THREAD_COUNT_DEFAULT", column, warp),
        )
        threads, blocks, forced = (next(numbers for numbers in candidates if numbers[0]) + [0, 0])[:3]
        if name in known:
            expected[name] = threads
            continue
        warps = -(-threads // warp)
        fits = blocks * warps <= warp_slots and (blocks <= block_slots or (target.startswith("gfx") and warps == 1))
        expected[f"{name}.threads"] = threads
        expected[f"{name}.min_blocks"] = blocks if fits else 0
        expected[f"{name}.blocks"] = forced or f"{blocks or 1} * sm_count"
    return expected


def compare(kiln: str, path: Path) -> int:
    """Prints each difference, and returns their number."""
    table = read_table(path)
    compared = differences = 0
    with tempfile.NamedTemporaryFile(suffix=".json") as defaults:
        subprocess.run([kiln, "import", "o2", str(path)], stdout=defaults, check=True)
        for target in TARGETS:
            report = subprocess.check_output([kiln, "explain", defaults.name, "--target", target, "--json"])
            values = {name: entry["value"] for name, entry in json.loads(report)["values"].items()}
            for name, value in expected_values(table, target, values).items():
                compared += 1
                if values[name] != value:
                    differences += 1
                    print(f"{path.name}: {name} on {target} is {values[name]!r}, not {value!r}")
    print(f"{path.name}: {compared} values compared, {differences} differ")
    return differences


if __name__ == "__main__":
    sys.exit(1 if sum(compare(sys.argv[1], Path(name)) for name in sys.argv[2:]) else 0)
