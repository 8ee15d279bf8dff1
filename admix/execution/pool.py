"""Worker processes beside the threads, for data so small that threads would wait for Python's lock."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from admix.execution.worker import Worker
from admix.runtime.memory import available_memory
from admix.sampler.shards.base import Shard
from admix.sampler.state import Pause, Stateful
from admix.sampler.threads import Threads, stop_if_abandoned

MAX_COPIES = 4_000_000  # with more, kernels take nearly all of a sweep, and threads do as well
_PATIENCE_SECONDS = 0.4  # of steps. A run that ends sooner would end before a worker was ready
_WORKER_BYTES = 500 << 20  # that must be free for each; about twice what one takes


class _Role(threading.local):
    takes_turns = False  # whether this thread works beside others, and so only in its turn
    has_turn = False


class Pool(Threads):
    """Keeps at most `cores` busy. Up to `count` threads have a turn at once, fewer as workers take the cores.

    Until the steps have lasted a while, there is no worker. Then a step goes to an idle one, or else takes a turn here.
    Any step that a worker fails is taken here.
    """

    def __init__(self, count: int, cores: int, chains: int) -> None:
        super().__init__(count)
        self._cores, self._chains, self._role = cores, chains, _Role()
        self._changed = threading.Condition()  # guards all below
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._queue: deque[object] = deque()  # of threads that only a turn will do for. They go before steps
        self._turns = self._steps = self._started = 0  # turns and steps under way, and workers ever started
        self._seconds, self._is_closed = 0.0, False

    @property
    def available(self) -> int:
        return 1 if self._role.takes_turns else super().available

    def for_fits(self, count: int, shards: int) -> Threads:
        return _Crew(self._cores, self._fit, self._without_turn)

    def for_chains(self, count: int) -> Threads:
        return _Crew(count, self._chain, self._without_turn) if self._workers else super().for_chains(count)

    def delegate(self, function: Callable[..., None], state: Stateful, shards: Sequence[Shard], **hooks: Any) -> None:
        if "pause" in hooks:  # a search, which writes checkpoints as it goes
            return function(state, **hooks | {"pause": partial(self._give_way, hooks["pause"])})
        started = time.monotonic()
        if self._role.takes_turns and (self._workers or not self._role.has_turn):
            with self._without_turn():
                self._step(function, state, shards, hooks)
        else:
            function(state, **hooks)
        with self._changed:
            self._seconds += time.monotonic() - started
            self._hire()

    def close(self) -> None:
        with self._changed:
            self._is_closed, workers = True, list(self._workers)
        for worker in workers:
            self._dismiss(worker)

    def _fit[T](self, function: Callable[[Any], T], item: Any) -> T:
        self._role.takes_turns = True
        self._take_turn()
        try:
            stop_if_abandoned()
            return function(item)
        finally:
            self._end_turn()

    def _chain[T](self, function: Callable[[Any], T], item: Any) -> T:
        self._role.takes_turns = True
        return function(item)

    def _step(self, function: Callable[..., None], state: Stateful, shards: Sequence[Shard], hooks: Any) -> None:
        with self._changed:
            self._steps += 1
            self._hire()
        try:
            while worker := self._worker_or_turn():
                try:
                    values = worker.run(function, state, shards)
                except Exception:  # if the step itself is at fault, it raises here too
                    self._dismiss(worker)
                else:
                    self._offer(worker)
                    return state.restore(values)
            stop_if_abandoned()
            function(state, **hooks)
        finally:
            self._end_turn()
            with self._changed:
                self._steps -= 1

    def _has_room(self) -> bool:
        return self._turns < min(self.count, self._cores - len(self._workers))

    def _worker_or_turn(self) -> Worker | None:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or (self._has_room() and not self._queue))
            stop_if_abandoned()
            if self._idle:
                return self._idle.pop()
            self._turns, self._role.has_turn = self._turns + 1, True
            return None

    def _take_turn(self) -> None:
        with self._changed:
            self._queue.append(ticket := object())
            self._changed.wait_for(lambda: self._queue[0] is ticket and self._has_room())
            self._queue.popleft()
            self._turns, self._role.has_turn = self._turns + 1, True
            self._changed.notify_all()

    def _end_turn(self) -> None:
        with self._changed:
            self._turns, self._role.has_turn = self._turns - self._role.has_turn, False
            self._changed.notify_all()

    @contextmanager
    def _without_turn(self) -> Iterator[None]:
        had_turn = self._role.has_turn
        self._end_turn()
        yield
        if had_turn:
            self._take_turn()

    def _give_way(self, pause: Pause) -> None:
        """Workers would stand idle while other fits waited to plan their next steps."""
        if self._workers and self._queue:
            with self._without_turn():
                pass
        pause()

    def _hire(self) -> None:
        """As many as have steps to take, beside this process. One that is lost is not replaced."""
        wanted = min(self._cores, max(self._chains, self._steps)) - 1
        if self._is_closed or self._seconds < _PATIENCE_SECONDS or self._started >= wanted:
            return
        count, self._started = min(wanted - self._started, available_memory() // _WORKER_BYTES), wanted
        with suppress(OSError):  # as under a limit on processes
            for _ in range(int(count)):
                self._workers.append(worker := Worker(self))
                threading.Thread(target=self._await, args=(worker,), daemon=True).start()

    def _await(self, worker: Worker) -> None:
        try:
            worker.wait_until_ready()
        except Exception:
            self._dismiss(worker)
        else:
            self._offer(worker)

    def _offer(self, worker: Worker) -> None:
        with self._changed:
            if worker in self._workers:
                self._idle.append(worker)
            self._changed.notify_all()

    def _dismiss(self, worker: Worker) -> None:
        worker.close()
        with self._changed:
            self._workers = [other for other in self._workers if other is not worker]
            self._idle = [other for other in self._idle if other is not worker]
            self._changed.notify_all()


class _Crew(Threads):
    """Threads that call a function through `wrapper`, while their caller waits within `waiting`."""

    def __init__(self, count: int, wrapper: Callable[..., Any], waiting: Callable[[], Any]) -> None:
        super().__init__(count)
        self._wrapper, self._waiting = wrapper, waiting

    def _side_by_side[T](self, function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        with self._waiting():
            yield from super()._side_by_side(partial(self._wrapper, function), items)
