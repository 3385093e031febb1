"""What the benchmarks of attached applications share."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

BIN = Path(__file__).resolve().parent
LIB = BIN.parent / "lib"
WRAPS = "@attach_flags@"
ATTACH = [
    f"-L{LIB}",
    "-lkiln-hooks",
    "-lkiln-attach",
    *(f"-Xlinker={flag}" for flag in [f"-rpath={LIB}", *WRAPS.split()]),
]


def run_on_a_gpu(benchmark: Callable[[str], bool]) -> int:
    """Calls it with the GPU's target, in an empty folder and with an empty cache. It says whether its goals are met."""
    listed = json.loads(subprocess.run([BIN / "kiln", "devices", "--json"], check=True, capture_output=True).stdout)
    gpus = [device for backend in listed["backends"] if backend["backend"] == "cuda" for device in backend["devices"]]
    if not gpus or not shutil.which("nvcc"):
        print("skipped: needs nvcc and an NVIDIA GPU")
        return 0
    print(gpus[0]["name"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["KILN_CACHE_DIR"] = f"{folder}/cache"
        print(f"the goals are {'met' if benchmark(gpus[0]['target']) else 'missed'}")
    return 0
