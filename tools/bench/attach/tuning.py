#!/usr/bin/env python3
"""What `kiln tune` gains on an unedited application, and what a launch pays for variants. It needs an NVIDIA GPU.

The gains are from fresh runs after tuning, by the application's own events. Launches differ by 5% from one process to
the next, so each process times a kernel that has variants in turns with one that has none.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from attached import ATTACH, BIN, run_on_a_gpu

SOURCE = Path("@CMAKE_CURRENT_SOURCE_DIR@") / "tuning.cu"
KERNELS = ["reorder", "blur", "propagate", "histogram", "add_scaled"]
RUNS = 3
PROCESSES = 11


def figures(job: str, configuration: str) -> list[float]:
    output = subprocess.check_output(["./app", job], env=os.environ | {"KILN_CONFIG": configuration})
    return [float(word) for word in output.split()]


def gain_of(kernel: str) -> tuple[float, float]:
    """Prints its row. Gives the gain, and the seconds that tuning took beyond the application's runs."""
    site = f"{kernel}.json"
    command: list[str | Path] = [BIN / "kiln", "tune", "--json", "--out", site, "--", "./app", kernel]
    summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    runs = [(figures(kernel, ""), figures(kernel, site)) for _ in range(RUNS)]
    if any(built[1] != tuned[1] for built, tuned in runs):
        sys.exit(f"tuning has changed the output of {kernel}")
    gain = statistics.median(built[0] / tuned[0] for built, tuned in runs)
    seconds: float = summary["tuning_seconds"]
    print(f"  {kernel:<12} {gain:.2f} times as fast, after {summary['evaluations']} evaluations in {seconds:.1f} s")
    return gain, seconds


def launch_cost() -> float:
    """Of a launch that only the last of four variants serves."""
    variants = [{"threads": 128, "grid": 1, "arguments": {"2": 0, "3": 1.5, "4": step}} for step in (4, 3, 2, 1)]
    Path("variants.json").write_text(json.dumps({"set": {"picked.variants": variants}}))
    runs = [(figures("launch", ""), figures("launch", "variants.json")) for _ in range(PROCESSES)]
    costs = [
        statistics.median(picking[at] for _, picking in runs) / statistics.median(plain[at] for plain, _ in runs)
        for at in (0, 1)
    ]
    print(f"  a launch that picks a variant: {costs[0]:.3f} times a plain one, and {costs[1]:.3f} on its own stream")
    return max(costs)


def main(target: str) -> bool:
    subprocess.run(["nvcc", "-O3", "-std=c++17", f"-arch={target}", SOURCE, *ATTACH, "-o", "app"], check=True)
    gains, seconds = zip(*(gain_of(kernel) for kernel in KERNELS), strict=True)
    print(f"  the geometric mean is {statistics.geometric_mean(gains):.2f}")
    return launch_cost() <= 1.02 and min(gains) >= 0.99 and statistics.median(seconds) <= 10


if __name__ == "__main__":
    sys.exit(run_on_a_gpu(main))
