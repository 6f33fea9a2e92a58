"""Starts the referee, talks to it, and starts it again if it crashes."""

import os
import pickle
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any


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
        except (OSError, EOFError, pickle.UnpicklingError):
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


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
