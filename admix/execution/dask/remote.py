"""Shards and parts that stay on workers."""

import itertools
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from admix.errors import AdmixError, log
from admix.execution.dask.link import Link, WorkerLostError
from admix.execution.wire import constants, pack, unpack
from admix.sampler.parts import Part
from admix.sampler.shards.base import Shard
from admix.sampler.threads import Holder, stop_if_abandoned

Request = Callable[[list[int]], tuple[Any, ...]]  # from a worker's places among the parts, what to ask of it
_BATCH_BYTES = 1 << 25  # of shards, in one message
_MAX_LOSSES = 5  # in a row
# Past either, the parts are fetched and the calls forgotten. They bound the client's memory, and the time to recover.
_JOURNAL_BYTES, _JOURNAL_SECONDS = 1 << 27, 300
_keys = itertools.count()


class Homes:
    """Which worker keeps each shard. A shard moves only when its worker is lost."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self._homes: weakref.WeakKeyDictionary[Shard, tuple[str, int]] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def find(self, shards: Sequence[Shard]) -> list[tuple[str, int]]:
        """Each shard's worker, and its key there. The homeless are dealt out in runs, the least loaded getting most."""
        with self._lock:
            loads = dict.fromkeys(self.link.workers(), 0)
            homeless = []
            for shard in shards:
                if (address := self._homes.get(shard, ("", 0))[0]) in loads:
                    loads[address] += 1
                else:
                    homeless.append(shard)
            shares: Counter[str] = Counter()
            for _ in homeless:
                shares[min(loads, key=lambda address: loads[address] + shares[address])] += 1
            for address, count in shares.items():
                self._send(homeless[:count], address)
                del homeless[:count]
            return [self._homes[shard] for shard in shards]

    def _send(self, shards: list[Shard], address: str) -> None:
        while shards:
            keys, messages = {}, dict[int, bytes]()
            while shards and sum(map(len, messages.values())) < _BATCH_BYTES:
                shard = shards.pop(0)
                keys[shard] = key = next(_keys)
                messages[key] = pack(shard)
                weakref.finalize(shard, self.link.forget, key)
            self.link.ask("shards", {address: ("keep_shards", messages)})
            self._homes.update({shard: (address, key) for shard, key in keys.items()})


class RemoteHolder(Holder):
    """Parts on the workers that keep their shards.

    The client has a copy of the parts as they once were, and a journal of the calls since. Calls are deterministic. So
    when a worker is lost, the copy and the journal bring the parts back, on those that are left, to the same bits.
    """

    def __init__(self, parts: list[Part], shards: Sequence[Shard], homes: Homes) -> None:
        self._shards, self._homes, self._link = shards, homes, homes.link
        self._copy = [pack(part, constants(shard)) for part, shard in zip(parts, shards, strict=True)]
        self._journal: list[Request] = []
        self._bytes, self._seconds = 0, 0.0
        self._places: dict[str, list[int]] = {}  # empty while the parts are on no worker
        self._group, self._release = -1, lambda: None

    def fetch(self) -> list[Part]:
        self._renew_copy()
        return [unpack(part, constants(shard)) for part, shard in zip(self._copy, self._shards, strict=True)]

    def each[T](self, function: Callable[..., T], args: tuple[Any, ...]) -> list[T]:
        call = pack((function, args))
        results = self._call(lambda _: ("each", call), lambda _: ("repeat", call), len(call))
        return [results[place] for place in range(len(self._shards))]

    def total(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        call, count = pack((function, args)), len(self._shards)
        return _add_spans(self._call(lambda _: ("total", call, count), lambda _: ("repeat", call), len(call)), 0, count)

    def assign(self, function: Callable[[Part, Any], None], values: Sequence[Any]) -> None:
        calls = [pack((function, value)) for value, _ in zip(values, self._shards, strict=True)]

        def request(places: list[int]) -> tuple[Any, ...]:
            return "assign", {place: calls[place] for place in places}

        self._call(request, request, sum(map(len, calls)))

    def _call(self, request: Request, repeat: Request, size: int) -> dict[Any, Any]:
        if self._bytes > _JOURNAL_BYTES or self._seconds > _JOURNAL_SECONDS:
            self._renew_copy()
        started = time.monotonic()
        results = self._surviving("calls", request)
        self._journal.append(repeat)
        self._bytes, self._seconds = self._bytes + size, self._seconds + time.monotonic() - started
        return results

    def _renew_copy(self) -> None:
        if self._journal:
            parts = self._surviving("parts", lambda _: ("fetch",))
            self._copy = [parts[place] for place in range(len(self._shards))]
            self._journal, self._bytes, self._seconds = [], 0, 0.0

    def _surviving(self, purpose: str, request: Request) -> dict[Any, Any]:
        for losses in range(_MAX_LOSSES):
            try:
                if not self._places:
                    self._restore()
                return self._ask(purpose, request)
            except WorkerLostError:
                stop_if_abandoned()
                log.info("A worker is lost. The others take over its shards.")
                self._places = {}
                time.sleep(0.1 * 2**losses)  # for the scheduler to notice
        raise AdmixError(
            "workers keep dying, or cannot be reached from here. Give them more memory, or run admix on a machine of "
            "the cluster, and go on with --resume"
        )

    def _restore(self) -> None:
        self._release()
        self._group = next(_keys)
        self._release = weakref.finalize(self, self._link.forget, self._group)
        homes = self._homes.find(self._shards)
        for place, (address, _) in enumerate(homes):
            self._places.setdefault(address, []).append(place)
        self._ask("parts", lambda places: ("keep_parts", {at: (homes[at][1], self._copy[at]) for at in places}))
        for request in self._journal:
            self._ask("calls", request)

    def _ask(self, purpose: str, request: Request) -> dict[Any, Any]:
        requests = {}
        for address, places in self._places.items():
            name, *args = request(places)
            requests[address] = name, self._group, *args
        answers = self._link.ask(purpose, requests)
        return {key: value for answer in answers if answer for key, value in answer.items()}


def _add_spans(sums: Mapping[tuple[int, int], Any], first: int, count: int) -> Any:
    """Finish `add_by_halves`, from the sums of the spans that lie whole on one worker."""
    if (first, count) in sums:
        return sums[first, count]
    return _add_spans(sums, first, count // 2) + _add_spans(sums, first + count // 2, count - count // 2)
