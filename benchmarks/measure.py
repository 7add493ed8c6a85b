"""Time a command in a process of its own."""

import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HDA_AUDIT = Path(sys.executable).with_name("hda-audit")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # with the workers'
    peak_gb: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.wall:8.2f} s wall {self.cpu:8.2f} s CPU {self.peak_gb:6.2f} GB"


def timed(*command: object, code: int = 0) -> Cost:
    """Through a small process in between, since a child's peak memory starts at its parent's."""
    printed = subprocess.check_output([sys.executable, __file__, str(code), *map(str, command)])
    return Cost(*map(float, printed.split()))


if __name__ == "__main__":
    started = time.perf_counter()
    if subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, check=False).returncode != int(sys.argv[1]):
        sys.exit(f"unexpected exit code from {sys.argv[2:]}")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)
