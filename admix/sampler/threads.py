"""The threads that work on shards, chains and values of K."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any

from admix.sampler.shards.base import Shard
from admix.sampler.state import Stateful

_SHARDS_PER_THREAD = 4  # with so many, one fit keeps the threads busy, and needs less memory than several at once


class _Task(threading.local):
    abandoned: tuple[threading.Event, ...] = ()  # one for each map that this thread's work is part of


_task = _Task()


def stop_if_abandoned() -> None:
    """Ctrl-C reaches only the main thread. The others end here, once nothing waits for their results."""
    for event in _task.abandoned:
        if event.is_set():
            raise CancelledError


class Threads:
    """Maps a function over items, in order. Called again from within that function, it works in the calling thread."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._own = own = threading.local()
        self._pool = ThreadPoolExecutor(count, initializer=lambda: setattr(own, "worker", True))

    def __deepcopy__(self, memo: dict[int, Any]) -> Threads:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Threads, (self.count,)

    @property
    def available(self) -> int:
        """To the calling thread."""
        return 1 if hasattr(self._own, "worker") else self.count

    def map[T](self, function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        if len(items) > 1 and self.available > 1:
            return self._side_by_side(partial(_heeding, function), items)
        return map(partial(_heeding, function), items)

    def _side_by_side[T](self, function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        abandoned = (*_task.abandoned, threading.Event())

        def work(item: Any) -> T:
            _task.abandoned = abandoned
            return function(item)

        try:
            yield from self._pool.map(work, items)
        finally:
            abandoned[-1].set()

    def for_fits(self, count: int, shards: int) -> Threads:
        """For so many values of K: side by side, or one after another with the threads on their shards."""
        return self if count >= self.count and shards < _SHARDS_PER_THREAD * self.count else Threads()

    def for_chains(self, count: int) -> Threads:
        """Threads go to whole chains if they divide evenly. If not, all chains run at once and share them by shard."""
        return Threads(count) if count % self.available else self

    def delegate(self, function: Callable[..., None], state: Stateful, shards: Sequence[Shard], **hooks: Any) -> None:
        """`function(state, **hooks)`, which reads these shards and changes `state` alone.

        It may be sent to another process. It is then called without the hooks.
        """
        function(state, **hooks)

    def hold(self, parts: list[Any], shards: Sequence[Shard]) -> Holder:
        return Holder(parts, self)


def _heeding[T](function: Callable[[Any], T], item: Any) -> T:
    stop_if_abandoned()
    return function(item)


class Holder:
    """Where parts lie: here, in this process."""

    def __init__(self, parts: list[Any], threads: Threads) -> None:
        self._parts, self._threads = parts, threads

    def fetch(self) -> list[Any]:
        return self._parts

    def each[T](self, function: Callable[..., T], args: tuple[Any, ...]) -> list[T]:
        if len(self._parts) == 1:
            stop_if_abandoned()
            return [function(self._parts[0], *args)]
        return list(self._threads.map(lambda part: function(part, *args), self._parts))

    def total(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        if len(self._parts) == 1:
            return self.each(function, args)[0]
        return add_by_halves(self._threads.map(lambda part: function(part, *args), self._parts), len(self._parts))

    def assign(self, function: Callable[[Any, Any], None], values: Sequence[Any]) -> None:
        for part, value in zip(self._parts, values, strict=True):
            function(part, value)


def add_by_halves(terms: Iterator[Any], count: int) -> Any:
    """The sum of the next `count` terms. Any half, or half of a half, may be added up elsewhere to the same bits."""
    if count == 1:
        return next(terms)
    return add_by_halves(terms, count // 2) + add_by_halves(terms, count - count // 2)
