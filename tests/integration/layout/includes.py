"""Checks that includes point one way, in no circle of folders, and that each room keeps to what it may touch."""

import graphlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ("include", "src", "rtc", "tools")
BACK_ENDS = ("rtc/cuda", "rtc/hip", "rtc/cpu")
# What a room may not include, as the start of a path. docs/architecture.md gives the reasons.
LOGS = ("rtc/diagnostics/",)
PROCESSES = ("rtc/worker/", "rtc/toolchain/compiler", "rtc/toolchain/programs", "src/support/process")
UNITS = ("rtc/plan/", "rtc/source/", "include/kiln/settings", "src/params/resolved")
CPP_TEXT = ("src/source/lexer", "src/source/outline", "src/source/scan", "src/support/edits")
IR = ("rtc/toolchain/llvm_module", "rtc/toolchain/elf")
VENDORS = tuple(f"{folder}/" for folder in BACK_ENDS)
FORBIDDEN = {
    "rtc/plan": (*VENDORS, "rtc/cache/", *LOGS, *PROCESSES),
    "rtc/source": (*VENDORS, "rtc/cache/", *LOGS, *PROCESSES),
    "rtc/toolchain": (*VENDORS, *UNITS, *LOGS),
    "rtc/build": (*VENDORS, *CPP_TEXT, *IR),
    "rtc/application": ("rtc/build/", "rtc/cache/", *PROCESSES),
    "rtc/recompile": ("rtc/build/", "rtc/cache/", *LOGS),
    "rtc/attach": (*VENDORS, *PROCESSES),
    "rtc/diagnostics": (*VENDORS, "rtc/cache/", *PROCESSES),
    **dict.fromkeys(BACK_ENDS, (*UNITS, *LOGS, "rtc/worker/")),
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def includes(root: Path) -> Iterator[tuple[Path, Path]]:
    for layer in LAYERS:
        for file in sorted((root / layer).rglob("*.[ch]pp")):
            if file.is_relative_to(root / "rtc/headers"):
                continue  # Kernels include these, by other names.
            for name in INCLUDE.findall(file.read_text(encoding="utf-8")):
                for folder in (file.parent, root, root / "include"):
                    if (folder / name).is_file():
                        yield file.relative_to(root), (folder / name).resolve().relative_to(root)
                        break


def folder_of(file: Path, depth: int) -> str:
    return "/".join(file.parent.parts[:depth])


def faults(root: Path) -> Iterator[str]:
    pairs = [pair for pair in includes(root.resolve()) if pair[1].parts[0] != "kernels"]
    if not pairs:
        yield f"{root} has no sources"
    for file, header in pairs:
        ends = {folder_of(file, 2), folder_of(header, 2)}
        if header.parts[0] not in LAYERS[: LAYERS.index(file.parts[0]) + 1]:
            yield f"{file} includes {header}, which is above it"
        elif len(ends.intersection(BACK_ENDS)) > 1:
            yield f"{file} includes {header}, of another back end"
        elif header.as_posix().startswith(FORBIDDEN.get(folder_of(file, 2), ())):
            yield f"{file} includes {header}, which {folder_of(file, 2)} may not touch"
    for depth in (2, 3, 4):
        edges = {(folder_of(file, depth), folder_of(header, depth)): (file, header) for file, header in pairs}
        order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for user, used in edges:
            if user != used:
                order.add(used, user)
        try:
            order.prepare()
        except graphlib.CycleError as error:
            steps = [edges[edge] for edge in itertools.pairwise(error.args[1])]
            yield "a circle: " + "; ".join(f"{file} includes {header}" for file, header in steps)
            return


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
