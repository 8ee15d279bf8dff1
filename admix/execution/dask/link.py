"""The client's connection to the workers: who they are, calls on them, and what becomes of a call when one is lost."""

import asyncio
import contextlib
import time
import uuid
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import CancelledError, wait
from typing import Any

from distributed import Client

from admix import __version__
from admix.errors import AdmixError, log
from admix.execution.dask import worker
from admix.execution.wire import pack, unpack
from admix.sampler.threads import stop_if_abandoned

_PATIENCE_SECONDS = 120  # for a first worker
_POLL_SECONDS = 0.25
_NO_SCHEDULER = "the connection to the scheduler is lost. Start it again, and go on with --resume"


class WorkerLostError(Exception):
    pass


class Link:
    def __init__(self, client: Client) -> None:
        self.client: Any = client
        self.traffic: Counter[str] = Counter()  # bytes both ways: of "shards", of "parts", and of "calls" on them
        self._session = uuid.uuid4().hex
        self._forgotten: dict[str, deque[int]] = {}  # for each worker with a session, the keys that it may drop

    def workers(self) -> list[str]:
        """The addresses of the workers, each with a session open. Waits until there is one."""
        started, warned = time.monotonic(), False
        while not (addresses := [address for address in sorted(self._living()) if self._open(address)]):
            if time.monotonic() - started > _PATIENCE_SECONDS:
                raise AdmixError("the scheduler has no workers. Start some with `dask worker`, and go on with --resume")
            if not warned:
                log.warning("The scheduler has no workers. Waiting up to %d s for one.", _PATIENCE_SECONDS)
            warned = True
            stop_if_abandoned()
            time.sleep(_POLL_SECONDS)
        return addresses

    def ask(self, purpose: str, requests: Mapping[str, tuple[Any, ...]]) -> list[Any]:
        """Call a method of `Host` on each of these workers at once. The messages do not pass the scheduler."""
        messages = {address: pack(request) for address, request in requests.items()}

        async def call(address: str) -> bytes:
            forgotten = self._forgotten[address]
            keys = [forgotten.popleft() for _ in range(len(forgotten))]
            try:
                return await self.client.rpc(address).admix(session=self._session, drop=keys, request=messages[address])
            except OSError as error:
                raise WorkerLostError(address) from error
            except MemoryError as error:
                raise AdmixError(f"the worker at {address} is out of memory. Add workers, and --resume") from error

        answers = self.wait(lambda: asyncio.gather(*map(call, messages)), lambda: self._living() >= set(messages))
        if None in answers:
            raise WorkerLostError
        self.traffic[purpose] += sum(map(len, [*messages.values(), *answers]))
        return list(map(unpack, answers))

    def forget(self, key: int) -> None:
        """The garbage collector may call this in any thread, so it only leaves word for the next request."""
        for keys in list(self._forgotten.values()):
            keys.append(key)

    def wait[T](self, start: Callable[[], Awaitable[T]], alive: Callable[[], Any] = lambda: True) -> T:
        """Await something in the client's loop, with an ear for Ctrl-C and for the loss of those who should answer."""

        async def awaited() -> T:
            return await start()

        self.check_connected()
        future = asyncio.run_coroutine_threadsafe(awaited(), self.client.loop.asyncio_loop)
        try:
            while not wait([future], _POLL_SECONDS).done:
                stop_if_abandoned()
                self.check_connected()
                if not alive():
                    raise WorkerLostError
            try:
                return future.result()
            except (OSError, CancelledError) as error:
                raise AdmixError(_NO_SCHEDULER) from error
        finally:
            future.cancel()

    def check_connected(self) -> None:
        if self.client.status != "running":
            raise AdmixError(_NO_SCHEDULER)

    def close(self) -> None:
        with contextlib.suppress(AdmixError, WorkerLostError):
            for address in self._living() & set(self._forgotten):
                self._run(address, worker.close_host, self._session)

    def _living(self) -> set[str]:
        return set(self.wait(lambda: self.client.scheduler.ncores()))

    def _open(self, address: str) -> bool:
        def installed() -> str | None:  # a closure travels as code, so it runs where admix is missing
            from importlib import import_module, util

            return import_module("admix").__version__ if util.find_spec("admix") else None

        if address not in self._forgotten:
            try:
                if (version := self._run(address, installed)) != __version__:
                    found = f"admix {version}" if version else "no admix"
                    raise AdmixError(f"the worker at {address} has {found}; install version {__version__} there")
                if self._run(address, worker.lanes) != worker.lanes():
                    raise AdmixError(
                        f"only one of this machine and the worker at {address} has AVX-512. Where there is, start "
                        "with NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma"
                    )
                self._run(address, worker.open_host, self._session, self.client.id)
            except WorkerLostError:
                return False
            self._forgotten.setdefault(address, deque())
        return True

    def _run(self, address: str, function: Callable[..., Any], *args: Any) -> Any:
        options = {"workers": [address], "on_error": "return"}
        answer = self.wait(lambda: self.client.run(function, *args, **options), lambda: address in self._living())
        if isinstance(answer[address], OSError):
            raise WorkerLostError(address)
        if isinstance(answer[address], Exception):
            raise AdmixError(f"admix cannot start on the worker at {address}: {answer[address]!r}")
        return answer[address]
