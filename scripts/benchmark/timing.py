"""Medians of contenders that take turns, so that a slow spell of the machine falls on all of them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

# A child's peak memory starts at that of its parent, so a small process starts each command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn("/bin/sh", ["sh", "-c", sys.argv[1]], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(os.waitstatus_to_exitcode(status))
"""

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_FOR_ONE_CONTENDER = 6

Contender = str | Callable[[], Any]


@dataclass(frozen=True)
class Timing:
    """`megabytes` is the peak of a command's processes together. `output` is what it printed, or a call returned."""

    seconds: float
    megabytes: float | None
    output: Any


def once(contender: Contender, watch_memory: bool = True) -> Timing:
    if callable(contender):
        start = time.perf_counter()
        output = contender()
        return Timing(time.perf_counter() - start, None, output)
    command = [sys.executable, "-IS", "-c", LAUNCHER, contender]
    together = 0.0
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launcher:
        with ThreadPoolExecutor(1) as thread:
            ending = thread.submit(launcher.communicate)
            while watch_memory and not wait([ending], SECONDS_BETWEEN_LOOKS).done:
                together = max(together, _megabytes_below(launcher))
        printed, errors = ending.result()
    if launcher.returncode:
        raise SystemExit(f"This failed: {contender[:300]}\n{errors[-1000:]}")
    output, _, last_line = printed.rstrip().rpartition("\n")
    seconds, largest = map(float, last_line.split())
    return Timing(seconds, max(together, largest), output)


def _megabytes_below(launcher: psutil.Process) -> float:
    """Memory that processes share is counted once, where the system can tell."""
    total = 0
    with suppress(psutil.Error):
        for process in launcher.children(recursive=True):
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total / 2**20


def side_by_side(contenders: dict[str, Contender], repeats: int) -> dict[str, Timing]:
    """Calls are warmed up first. Quick ones are repeated more often, and slow ones less.

    Watching memory takes a little time, so only the first round is watched.
    """
    warm_up = [once(contender).seconds for contender in contenders.values() if callable(contender)]
    repeats *= 30 if warm_up and max(warm_up) < 0.05 else 1
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    for number in range(repeats):
        for name, contender in contenders.items():
            if sum(timing.seconds for timing in timings[name]) < SECONDS_FOR_ONE_CONTENDER:
                timings[name].append(once(contender, watch_memory=number == 0))
    return {
        name: Timing(statistics.median(timing.seconds for timing in its), its[0].megabytes, its[-1].output)
        for name, its in timings.items()
    }
