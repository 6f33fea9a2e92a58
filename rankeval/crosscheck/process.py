"""Starts the referee, talks to it, and starts it again if it crashes."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rankeval.parallel.threads import available_cores


class NoAnswer(Exception):
    """ir-measures refused or crashed. The text says which."""


class RefereeProcess:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: dict[str, tuple[Any, ...]] = {}

    def has_loaded(self, method: str) -> bool:
        return method in self._loaded

    def load(self, method: str, *arguments: Any) -> None:
        """A call whose effect is restored after a crash."""
        self._loaded.pop(method, None)
        self.call(method, *arguments)
        self._loaded[method] = arguments

    def call(self, method: str, *arguments: Any) -> Any:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            answer, refusal = pickle.load(process.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            self.close()
            raise NoAnswer("it crashed") from None
        if refusal is not None:
            raise NoAnswer(refusal)
        return answer

    def close(self) -> None:
        if self._process:
            self._process = None
            self._stop()

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("referee.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=tempfile.gettempdir(),
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._stop = weakref.finalize(self, _stop, process)
        for method, arguments in list(self._loaded.items()):
            self.call(method, *arguments)
        return process


class Referees:
    """No more than `workers` are at work. One that is idle is used again, since it has the qrels."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers or available_cores()
        self._turns = threading.Semaphore(self._workers)
        self._idle: list[RefereeProcess] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Referees, (None,)  # A cluster's worker starts its own.

    @property
    def limit(self) -> int:
        """How many one run may keep busy. A worker process has only its own core."""
        from multiprocessing import parent_process

        return 1 if parent_process() else self._workers

    @contextmanager
    def one(self) -> Iterator[RefereeProcess]:
        with self._turns:
            try:
                referee = self._idle.pop()
            except IndexError:
                referee = RefereeProcess()
            yield referee
            self._idle.append(referee)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
