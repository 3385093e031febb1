"""The memory that a command's workers take together."""

import contextlib
import subprocess
import time
from pathlib import Path


def descendants(pid: int) -> list[int]:
    found = []
    with contextlib.suppress(OSError):  # It has ended.
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def proportional_kilobytes(pid: int) -> int:
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))


def peak_gigabytes(command: list[str | Path]) -> float:
    """The largest sum of proportional set sizes over the command's descendants, sampled ten times a second."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum(map(proportional_kilobytes, descendants(process.pid))))
            time.sleep(0.1)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak * 1024 / 1e9
