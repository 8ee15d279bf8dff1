"""A process on this machine that takes steps of chains: this side of it, and its own."""

import gc
import importlib
import itertools
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from admix.execution.wire import constants, pack, task_names, unpack, unpack_shard
from admix.runtime.process import Process, answer_requests
from admix.sampler.shards.base import Shard
from admix.sampler.state import Stateful, Values
from admix.sampler.threads import Threads


class Worker(Process):
    """It is sent each shard and each state once, and keeps them as long as this process does. From then on, only what a
    checkpoint would hold of a state goes to and fro.
    """

    def __init__(self, threads: Threads) -> None:
        super().__init__(__name__)
        self._threads, self._numbers = threads, itertools.count()
        self._keys: weakref.WeakKeyDictionary[Shard | Stateful, int] = weakref.WeakKeyDictionary()
        self._forgotten: deque[int] = deque()

    def run(self, function: Callable[..., None], state: Stateful, shards: Sequence[Shard]) -> Values:
        """What `state` would save after `function(state)`. It is not changed."""
        new = {self._key(shard): pack(shard) for shard in shards if shard not in self._keys}
        whole = None if state in self._keys else pack(state, task_names(self._threads, list(map(constants, shards))))
        forgotten = [self._forgotten.popleft() for _ in range(len(self._forgotten))]
        task = function, self._key(state), whole or state.save(), list(map(self._key, shards))
        return unpack(self.ask(pack((forgotten, new, task))))

    def _key(self, value: Shard | Stateful) -> int:
        if value not in self._keys:
            self._keys[value] = key = next(self._numbers)
            weakref.finalize(value, self._forgotten.append, key)
        return self._keys[value]


def serve() -> None:
    importlib.import_module("admix.inference.chains")  # before it is ready, so that no step waits for this
    threadpool_limits(1)  # as in the run, since BLAS's threads may change its sums
    gc.freeze()  # so that collections pass over numba
    answer_requests(partial(_answer, {}))


def _answer(kept: dict[int, Any], request: bytes) -> bytes:
    """`kept` has the states, and the constants of the shards."""
    forgotten, new, (function, key, given, shards) = unpack(request)
    for old in forgotten:
        del kept[old]
    kept.update({shard: unpack_shard(message)[1] for shard, message in new.items()})
    if key in kept:
        kept[key].restore(given)
    else:
        kept[key] = unpack(given, task_names(Threads(), [kept[shard] for shard in shards]))
    function(kept[key])
    return pack(kept[key].save())
