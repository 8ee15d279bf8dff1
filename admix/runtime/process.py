"""A further Python process that answers requests through its pipes.

It imports only what it is asked to, so the caller's script needs no `__main__` guard. Its stderr is dropped.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn

from admix import __version__

_PIPE_BYTES = 1 << 20  # so that most answers take one read: each one waits for Python's lock


class Process:
    """Runs the function `serve` of a module, which calls `answer_requests`. Raises OSError if it cannot start."""

    def __init__(self, module: str) -> None:
        command = [sys.executable or "", "-P", "-c", f"from {module} import serve; serve()"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = process = subprocess.Popen(command, _PIPE_BYTES, env=environment, pipesize=_PIPE_BYTES, **pipes)
        assert process.stdin and process.stdout
        self._requests, self._answers, self._version = process.stdin, process.stdout, None
        self._lock = threading.Lock()

    def wait_until_ready(self) -> None:
        with self._lock:
            self._version = self._version or pickle.load(self._answers)
        if self._version != __version__:  # as after an upgrade beneath a notebook
            raise ImportError(f"the process has admix {self._version}")

    def ask(self, request: bytes) -> Any:
        with self._lock:
            pickle.dump(request, self._requests)
            self._requests.flush()
            return pickle.load(self._answers)

    def close(self) -> None:
        """Any thread that waits for it gets an error."""
        self._process.kill()
        with suppress(OSError, ValueError), self._process:
            pass


def answer_requests(answer: Callable[[bytes], object]) -> NoReturn:
    """The process ends at any error. It ends with its input too, even at work, and so when its parent is killed."""
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    def say(value: object) -> None:
        pickle.dump(value, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    threading.Thread(target=listen, daemon=True).start()
    try:
        say(__version__)
        while True:
            say(answer(requests.get()))
    finally:
        os._exit(1)  # Python's own exit would abort, on the lock that `listen` holds
