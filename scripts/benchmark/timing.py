"""Medians of contenders that take turns, so that a slow spell of the machine falls on all of them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# A child's peak memory starts at that of its parent, so a small process starts each command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn("/bin/sh", ["sh", "-c", sys.argv[1]], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(os.waitstatus_to_exitcode(status))
"""

Contender = str | Callable[[], Any]


@dataclass(frozen=True)
class Timing:
    """`megabytes` is the peak of a command's largest process. `output` is what it printed, or a call returned."""

    seconds: float
    megabytes: float | None
    output: Any


def once(contender: Contender) -> Timing:
    if callable(contender):
        start = time.perf_counter()
        output = contender()
        return Timing(time.perf_counter() - start, None, output)
    done = subprocess.run([sys.executable, "-IS", "-c", LAUNCHER, contender], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"This failed: {contender[:300]}\n{done.stderr[-1000:]}")
    output, _, last_line = done.stdout.rstrip().rpartition("\n")
    seconds, megabytes = map(float, last_line.split())
    return Timing(seconds, megabytes, output)


def side_by_side(contenders: dict[str, Contender], repeats: int) -> dict[str, Timing]:
    """Calls are warmed up first. Quick ones are repeated more often."""
    warm_up = [once(contender).seconds for contender in contenders.values() if callable(contender)]
    repeats *= 30 if warm_up and max(warm_up) < 0.05 else 1
    rounds = [{name: once(contender) for name, contender in contenders.items()} for _ in range(repeats)]
    return {
        name: Timing(statistics.median(each[name].seconds for each in rounds), last.megabytes, last.output)
        for name, last in rounds[-1].items()
    }
