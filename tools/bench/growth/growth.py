#!/usr/bin/env python3
"""Takes each dimension of a program to ten times its usual size: bench_growth [DIMENSION...]

It times `kiln build` for sm_90, cold and warm. Memory is the peak of the largest process. Neither may grow 15 times.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

KILN = Path(__file__).with_name("kiln")
MOST_GROWTH = 15
MOST_FOR_MACROS = 3

Program = tuple[dict[str, object], dict[str, str]]
ONE_KERNEL = {"k": {"source": "k.cu"}}


def kernel(name: str, value: str) -> str:
    return f"__global__ void {name}(int* out) {{ out[threadIdx.x] = {value}; }}\n"


def kernels(n: int) -> Program:
    entries = {f"k{i}": {"source": "k.cu"} for i in range(n)}
    return {"kernels": entries}, {"k.cu": "".join(kernel(f"k{i}", str(i)) for i in range(n))}


def constants(n: int) -> Program:
    source = "#include <p/params.hpp>\n" + kernel("k", "p::params::c0")
    return {"constants": {f"c{i}": i for i in range(n)}, "kernels": ONE_KERNEL}, {"k.cu": source}


def macros(n: int, defines: bool = True) -> Program:
    """As many kernels as constants, in one source."""
    members, _ = kernels(n)
    source = "".join(kernel(f"k{i}", f"C{i}") for i in range(n))
    opening = (
        ""
        if defines
        else "#include <p/params.hpp>\nusing p::params::" + ", p::params::".join(f"C{i}" for i in range(n)) + ";\n"
    )
    return members | {"defines": defines, "constants": {f"C{i}": i for i in range(n)}}, {"k.cu": opening + source}


def headers(n: int) -> Program:
    files = {f"inc/h{i}.h": f'#pragma once\n#include "h{i // 2}.h"\nconstexpr int v{i} = {i};\n' for i in range(n)}
    source = "".join(f"#include <h{i}.h>\n" for i in range(n)) + kernel("k", "v1")
    return {"include_dirs": ["inc"], "kernels": ONE_KERNEL}, files | {"k.cu": source}


def selectors(n: int) -> Program:
    targets = {f"device:GPU {i}*": {"k.threads": 32 * (1 + i % 32)} for i in range(n)}
    return {"kernels": ONE_KERNEL, "targets": targets}, {"k.cu": kernel("k", "1")}


def linked(n: int) -> Program:
    files = {f"f{i}.cu": f"__device__ int f{i}(int x) {{ return x * {i}; }}\n" for i in range(n)}
    source = "".join(f"__device__ int f{i}(int);\n" for i in range(n))
    source += kernel("k", " + ".join(f"f{i}(*out)" for i in range(n)))
    return {"link": list(files), "kernels": ONE_KERNEL}, files | {"k.cu": source}


USUAL_SIZES: dict[Callable[[int], Program], int] = {
    kernels: 100,
    constants: 1000,
    macros: 100,
    headers: 100,
    selectors: 100,
    linked: 10,
}


def build(folder: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    command = [str(KILN), "build", "p.json", "--target", "sm_90", "--cache", "cache"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(os.waitstatus_to_exitcode(status))
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(program: Program) -> list[float]:
    """Cold time and memory, then warm."""
    members, files = program
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in (files | {"p.json": json.dumps({"name": "p"} | members)}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        cold = build(folder)
        warm = [build(folder) for _ in range(9)]
    return [*cold, *(statistics.median(column) for column in zip(*warm, strict=True))]


def main(wanted: list[str]) -> int:
    print(f"{'growth':<24}{'cold s':>22}{'cold MB':>22}{'warm s':>22}{'warm MB':>22}")
    is_met = True
    for dimension, size in USUAL_SIZES.items():
        if wanted and dimension.__name__ not in wanted:
            continue
        small, large = measure(dimension(size)), measure(dimension(10 * size))
        pairs = list(zip(small, large, strict=True))
        cells = "".join(f"{f'{a:.3g} > {b:.3g}':>16}{b / a:5.1f}x" for a, b in pairs)
        print(f"{dimension.__name__:<10}{f'{size} > {10 * size}':<14}{cells}", flush=True)
        is_met &= all(b <= MOST_GROWTH * a for a, b in pairs)
        if dimension is macros:
            ratio = large[2] / measure(macros(10 * size, defines=False))[2]
            print(f"  its warm start takes {ratio:.2f} times that without `defines`")
            is_met &= ratio <= MOST_FOR_MACROS
    print(f"the goals of {MOST_GROWTH} and {MOST_FOR_MACROS} times are {'met' if is_met else 'missed'}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
