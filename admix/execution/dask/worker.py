"""What runs on a worker: whole tasks, or calls on the parts that it keeps for a client."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

from admix.execution.wire import pack, task_names, unpack, unpack_shard
from admix.sampler.parts import Part
from admix.sampler.simd.lanes import WIDTH
from admix.sampler.threads import Threads, add_by_halves

Span = tuple[int, int]  # the first of some parts, and how many they are
_WATCH_SECONDS = 30


def run_task(message: bytes, shards: Sequence[tuple[Any, dict[str, Any]]]) -> bytes:
    """The worker's side of `Threads.delegate`."""
    function, state = unpack(message, task_names(Threads(), [own for _, own in shards]))
    function(state)
    return pack(state.save())


def whole_spans(places: set[int], first: int, count: int) -> Iterator[Span]:
    """The largest of the halves, quarters and so on of `add_by_halves` that lie within these places."""
    if places.issuperset(range(first, first + count)):
        yield first, count
    elif count > 1:
        yield from whole_spans(places, first, count // 2)
        yield from whole_spans(places, first + count // 2, count - count // 2)


class Host:
    """One client's shards and parts. Each group of parts is this worker's share of a `Parts`, by place."""

    def __init__(self, threads: int) -> None:
        self._threads, self._callers = Threads(threads), ThreadPoolExecutor(threads)
        self._shards: dict[int, dict[str, Any]] = {}  # the constants of each
        self._groups: dict[int, dict[int, tuple[Part, dict[str, Any]]]] = {}
        self.limits = threadpool_limits(1)  # as on the client, since BLAS's threads may change its sums

    async def serve(self, request: bytes, drop: Sequence[int]) -> bytes:
        """Off the event loop, which must stay free to tell the scheduler that this worker lives."""
        for key in drop:
            self._shards.pop(key, None)
            self._groups.pop(key, None)
        name, *args = unpack(request)
        return await asyncio.get_running_loop().run_in_executor(self._callers, lambda: pack(getattr(self, name)(*args)))

    def keep_shards(self, shards: Mapping[int, bytes]) -> None:
        self._shards.update({key: unpack_shard(message)[1] for key, message in shards.items()})

    def keep_parts(self, group: int, parts: Mapping[int, tuple[int, bytes]]) -> None:
        self._groups[group] = {
            place: (unpack(message, self._shards[shard]), self._shards[shard])
            for place, (shard, message) in parts.items()
        }

    def fetch(self, group: int) -> dict[int, bytes]:
        return {place: pack(*held) for place, held in self._groups[group].items()}

    def each(self, group: int, call: bytes) -> dict[int, Any]:
        return dict(zip(self._groups[group], self._results(group, call), strict=True))

    def total(self, group: int, call: bytes, count: int) -> dict[Span, Any]:
        results, spans = self._results(group, call), whole_spans(set(self._groups[group]), 0, count)
        return {span: add_by_halves(results, span[1]) for span in spans}

    def repeat(self, group: int, call: bytes) -> None:
        for _ in self._results(group, call):
            pass

    def assign(self, group: int, calls: Mapping[int, bytes]) -> None:
        for place, call in calls.items():
            function, value = unpack(call)
            function(self._groups[group][place][0], value)

    def _results(self, group: int, call: bytes) -> Iterator[Any]:
        function, args = unpack(call)
        return self._threads.map(lambda held: function(held[0], *args), list(self._groups[group].values()))


_hosts: dict[tuple[str, str], Host] = {}  # by worker, since several may share a process, and by session
_watchers: set[asyncio.Task[None]] = set()


def lanes() -> int:
    """Shards are padded to whole vectors, so these must be as wide as the client's."""
    return WIDTH


async def open_host(session: str, client: str, dask_worker: Any) -> None:
    if (dask_worker.address, session) not in _hosts:
        _hosts[dask_worker.address, session] = Host(dask_worker.state.nthreads)
        dask_worker.handlers["admix"] = lambda **request: _serve(dask_worker.address, **request)
        _watchers.add(watcher := asyncio.create_task(_watch(session, client, dask_worker)))
        watcher.add_done_callback(_watchers.discard)


async def close_host(session: str, dask_worker: Any) -> None:
    if host := _hosts.pop((dask_worker.address, session), None):
        host.limits.restore_original_limits()


async def _serve(address: str, session: str, drop: Sequence[int], request: bytes) -> bytes | None:
    """An interrupted client's last requests may come after it has closed its session."""
    host = _hosts.get((address, session))
    return await host.serve(request, drop) if host else None


async def _watch(session: str, client: str, worker: Any) -> None:
    """A client that is killed cannot close its session, and its genotypes would stay in memory."""
    question = pack(lambda dask_scheduler: client in dask_scheduler.clients)
    while (worker.address, session) in _hosts:
        await asyncio.sleep(_WATCH_SECONDS)
        with suppress(OSError):  # a worker without a scheduler shuts down
            if not (await worker.scheduler.run_function(function=question))["result"]:
                await close_host(session, worker)
