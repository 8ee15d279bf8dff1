"""A Dask cluster in the place of local threads."""

import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from distributed import Client, KilledWorker

from admix.errors import AdmixError
from admix.execution.dask import worker
from admix.execution.dask.link import Link
from admix.execution.dask.remote import Homes, RemoteHolder
from admix.execution.wire import constants, pack, task_names, unpack, unpack_shard
from admix.sampler.parts import Part
from admix.sampler.shards.base import Shard
from admix.sampler.state import Stateful
from admix.sampler.threads import Holder, Threads


class Cluster(Threads):
    """With `delegates`, chains and searches are tasks, and any worker may get any of them. Without, each shard has a
    home on one worker, where its parts stay. `map` works on this machine in either case.
    """

    def __init__(self, client: Client, threads: int) -> None:
        super().__init__(threads)
        self.link, self.delegates = Link(client), False
        self._homes, self._lock = Homes(self.link), threading.Lock()
        self._futures: weakref.WeakKeyDictionary[Shard, Any] = weakref.WeakKeyDictionary()

    def for_fits(self, count: int, shards: int) -> Threads:
        return Threads(count) if self.delegates else super().for_fits(count, shards)

    def for_chains(self, count: int) -> Threads:
        return Threads(count)  # they mostly wait for the workers

    def hold(self, parts: list[Part], shards: Sequence[Shard]) -> Holder:
        return super().hold(parts, shards) if self.delegates else RemoteHolder(parts, shards, self._homes)

    def delegate(self, function: Callable[..., None], state: Stateful, shards: Sequence[Shard], **hooks: Any) -> None:
        if not self.delegates:
            return function(state, **hooks)
        message = pack((function, state), task_names(self, list(map(constants, shards))))
        with self._lock:
            task = self._submit(worker.run_task, message, list(map(self._future_of, shards)))
        try:
            answer = self.link.wait(task.result, self.link.workers)
        except KilledWorker as error:
            raise AdmixError("a task has killed each worker that took it. Give the workers more memory") from error
        finally:
            task.release()
        self.link.traffic["calls"] += len(message) + len(answer)
        state.restore(unpack(answer))

    def close(self) -> None:
        self._futures.clear()
        self.link.close()

    def _future_of(self, shard: Shard) -> Any:
        """A task and not scattered data, so that the scheduler can make it again when a worker is lost."""
        if shard not in self._futures:
            self.link.traffic["shards"] += len(message := pack(shard))
            self._futures[shard] = self._submit(unpack_shard, message)
        return self._futures[shard]

    def _submit(self, function: Callable[..., Any], *args: Any) -> Any:
        self.link.check_connected()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.link.client.submit(function, *args, pure=False)
