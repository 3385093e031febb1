#!/usr/bin/env python3
"""Times start-up, from nothing to kernels ready to launch, for kiln and its peers.

Each sample is a fresh process, with its context made before the clock starts and the driver's cache off.
"""

import argparse
import functools
import importlib.util
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import startup_memory
import startup_reconstruction
import startup_templates
import startup_workload

BIN = Path(__file__).resolve().parent
PARTS = ("hundred", "templates", "reconstruction", "thousand", "memory")
CUPY = """
import sys, time, cupy
cupy.zeros(1).get()
start = time.perf_counter()
module = cupy.RawModule(code=open(sys.argv[1] + "/all.cu").read(), options=("-I" + sys.argv[1],))
kernels = [module.get_function(f"k{i}") for i in range(100)]
print(time.perf_counter() - start)
"""

Sample = dict[str, float]


def output_of(*command: str | Path, **variables: str) -> str:
    environment = {**os.environ, "CUDA_CACHE_DISABLE": "1", **variables}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def timer(*arguments: str | Path) -> Sample:
    sample: Sample = json.loads(output_of(BIN / "startup_timer", *arguments))
    return sample


def in_turn(rounds: int, sides: dict[str, Callable[[], Sample]], fewer: dict[str, int]) -> dict[str, Sample]:
    """The median of each figure of each side. `fewer` has the rounds of those that sit some out."""
    samples: dict[str, list[Sample]] = {name: [] for name in sides}
    for turn in range(rounds):
        for name, side in sides.items():
            if turn < fewer.get(name, rounds):
                samples[name].append(side())
    return {name: {key: statistics.median(s[key] for s in runs) for key in runs[0]} for name, runs in samples.items()}


class Workload:
    """Kernels k0, k1... as two programs, `separate` and `single`, and as plain sources."""

    def __init__(self, write: Callable[[Path, int], None], folder: Path, count: int, target: str) -> None:
        write(folder, count)
        self.folder, self.target = folder, target
        self.names = [f"k{number}" for number in range(count)]

    def start(self, program: str, how: str = "kiln") -> Sample:
        return timer(how, self.folder / f"{program}.json", self.folder / f"{program}.cache")

    def cold(self, program: str) -> Sample:
        shutil.rmtree(self.folder / f"{program}.cache", ignore_errors=True)
        return self.start(program)

    def change(self) -> Sample:
        return timer("change", self.folder / "separate.json", self.folder / "change.cache", "k7.threads")

    def nvrtc(self) -> Sample:
        return timer("nvrtc", self.folder / "plain", str(len(self.names)))

    def forks(self, runs: int) -> Sample:
        return timer("forks", self.folder / "plain", str(len(self.names)), self.target, str(runs))

    def nvcc(self, sources: list[str], *flags: str) -> float:
        def build(name: str) -> None:
            files = (self.folder / f"plain/{name}.cu", "-o", self.folder / f"{name}.cubin")
            output_of("nvcc", "-cubin", f"-arch={self.target}", *flags, *files)

        start = time.perf_counter()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(build, sources))
        return time.perf_counter() - start

    def plain_cubins(self, program: str) -> Sample:
        pairs = ((self.folder / f"{'all' if program == 'single' else name}.cubin", name) for name in self.names)
        return timer("driver", *(word for pair in pairs for word in pair))

    def nvcc_each(self) -> Sample:
        return {"seconds": self.nvcc(self.names) + self.plain_cubins("separate")["seconds"]}

    def nvcc_split(self) -> Sample:
        return {"seconds": self.nvcc(["all"], "--split-compile=16") + self.plain_cubins("single")["seconds"]}

    def cupy(self) -> Sample:
        with tempfile.TemporaryDirectory() as cache:
            return {"seconds": float(output_of("python3", "-c", CUPY, self.folder / "plain", CUPY_CACHE_DIR=cache))}


def peers_of(workload: Workload, wanted: list[str]) -> dict[str, Callable[[], Sample]]:
    peers = {"NVRTC, one unit": workload.nvrtc} if "nvrtc" in wanted else {}
    if "nvcc" in wanted and shutil.which("nvcc"):
        peers |= {"nvcc, 16 at once": workload.nvcc_each, "nvcc --split-compile=16": workload.nvcc_split}
    elif "nvcc" in wanted:
        print("nvcc: skipped: it is not on the PATH")
    if "cupy" in wanted and importlib.util.find_spec("cupy"):
        peers["CuPy, one unit"] = workload.cupy
    elif "cupy" in wanted:
        print("CuPy: skipped: python3 cannot import it")
    return peers


def report_cold(workload: Workload, wanted: list[str], options: argparse.Namespace) -> None:
    own = {f"kiln, {program}": functools.partial(workload.cold, program) for program in ("separate", "single")}
    peers = peers_of(workload, [] if options.no_peers else wanted)
    runs = {"bare NVRTC, a file each": len(workload.names), "bare NVRTC, 16 batches": 16}
    floor = {name: functools.partial(workload.forks, count) for name, count in runs.items()}
    results = in_turn(options.rounds, own | floor | peers, dict.fromkeys(peers, options.peer_rounds or options.rounds))
    print(f"{'cold':<28}{'s':>9}{'/ separate':>12}{'/ single':>10}")
    for name, sample in results.items():
        separate, single = (sample["seconds"] / results[side]["seconds"] for side in own)
        growth = f"   the process grew by {sample['growth_mb']:.0f} MB" if "growth_mb" in sample else ""
        print(f"  {name:<26}{sample['seconds']:9.2f}{separate:12.2f}{single:10.2f}{growth}")


def report_warm(workload: Workload, rounds: int) -> None:
    print(f"{'warm':<32}{'ms':>7}{'plain':>7}{'ratio':>7}   ms to read, compile, load, get handles")
    ways = {"embedded": "embedded", "kiln": "from files", "steps": "compile, then load"}
    for program in ("separate", "single"):
        sides: dict[str, Callable[[], Sample]] = {how: functools.partial(workload.start, program, how) for how in ways}
        if (workload.folder / "all.cubin").exists():
            sides["driver"] = functools.partial(workload.plain_cubins, program)
        results = in_turn(rounds, sides, {})
        driver = results.get("driver", {"seconds": math.nan})["seconds"] * 1e3
        for how, way in ways.items():
            kiln = results[how]
            if kiln["compiled"] or kiln["compiler_loaded"]:
                sys.exit(f"{program}: a warm start used the compiler")
            steps = ", ".join(f"{kiln[step] * 1e3:.2f}" for step in ("read", "compile", "load", "handles"))
            total = kiln["seconds"] * 1e3
            print(f"  {f'{program}, {way}':<30}{total:7.2f}{driver:7.2f}{total / driver:7.2f}   {steps}")


def report(part: str, folder: Path, target: str, options: argparse.Namespace) -> None:
    print(f"\n== {part}")
    if part == "reconstruction":
        if shutil.which("nvcc") and (options.eigen / "Eigen").is_dir():
            startup_reconstruction.report(folder, options.eigen.resolve(), target, BIN / "kiln", timer)
        else:
            print("skipped: needs nvcc, and Eigen in --eigen")
        return
    write = startup_workload.write if part in ("hundred", "thousand") else startup_templates.write
    workload = Workload(write, folder, 1000 if part == "thousand" else 100, target)
    if part == "memory":
        build: list[str | Path] = ["build", folder / "separate.json", "--target", target, "--no-cache", "--jobs", "16"]
        print(f"16 workers on the templates: {startup_memory.peak_gigabytes([BIN / 'kiln', *build]):.2f} GB")
    elif part == "thousand":
        print(
            f"cold: {workload.cold('separate')['seconds']:.2f} s, warm: {workload.start('separate')['seconds']:.3f} s"
        )
    else:
        # Bare NVRTC does not find CUB.
        report_cold(workload, [peer for peer in options.peers if peer != "nvrtc" or part == "hundred"], options)
    if part == "hundred":
        report_warm(workload, options.warm_rounds)
    if part == "templates":
        live, whole = (change := workload.change())["live"], change["whole"]
        print(f"one value changed: {live:.2f} s on a live Compiler, {whole:.2f} s otherwise, ratio {whole / live:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=3, help="of the cold starts")
    parser.add_argument("--peer-rounds", type=int, help="fewer, for the peers")
    parser.add_argument("--warm-rounds", type=int, default=15)
    parser.add_argument("--peers", nargs="+", choices=("nvrtc", "nvcc", "cupy"), default=["nvrtc", "nvcc", "cupy"])
    parser.add_argument("--no-peers", action="store_true", help="time kiln alone")
    parser.add_argument("--eigen", type=Path, default=Path("/usr/include/eigen3"), help="its folder of headers")
    options = parser.parse_args()

    cuda = json.loads(output_of(BIN / "kiln", "devices", "--json"))["backends"][0]
    if not cuda["devices"] or not cuda["compiler"]["available"]:
        print("startup: skipped:", cuda["reason"] or cuda["compiler"]["reason"])
        return
    device = cuda["devices"][0]
    print(f"{device['name']}, {cuda['compiler']['name']}, {len(os.sched_getaffinity(0))} cores")
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            report(part, Path(scratch), device["target"], options)


if __name__ == "__main__":
    main()
