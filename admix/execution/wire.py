"""Objects as they travel to and from workers, local or Dask's: pickled, and without their constants."""

import copy
import io
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from admix.sampler.shards.base import Shard
from admix.sampler.shards.snps import SnpShard
from admix.sampler.threads import Threads


def pack(value: Any, named: Mapping[str, Any] | None = None) -> bytes:
    """The `named` objects travel as their names."""
    stream = io.BytesIO()
    _Pickler(stream, named or {}).dump(value)
    return stream.getvalue()


def unpack(message: bytes, named: Mapping[str, Any] | None = None) -> Any:
    return _Unpickler(io.BytesIO(message), named or {}).load()


def constants(shard: Shard) -> dict[str, Any]:
    """The shard, and the shards and arrays within it, each by the path that leads to it."""
    found: dict[str, Any] = {}

    def visit(value: Any, path: str) -> None:
        if isinstance(value, np.ndarray | Shard):
            found[path] = value
        members: dict[Any, Any]
        if isinstance(value, list | tuple):
            members = dict(enumerate(value))
        else:
            members = vars(value) if isinstance(value, Shard) or is_dataclass(value) else {}
        for name, member in members.items():
            # Whether a cached property has been filled in depends on what ran before.
            if not isinstance(getattr(type(value), str(name), None), cached_property):
                visit(member, f"{path}/{name}")

    visit(shard, "")
    return found


def task_names(threads: Threads, shards: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What a task does not carry: the threads, and these `constants` of its shards."""
    named = {f"{number}{path}": value for number, own in enumerate(shards) for path, value in own.items()}
    return named | {"threads": threads}


def unpack_shard(message: bytes) -> tuple[Shard, dict[str, Any]]:
    """The shard and its constants."""
    shard = unpack(message)
    return shard, constants(shard)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, named: Mapping[str, Any]) -> None:
        super().__init__(stream, protocol=5)
        self._names = {id(value): name for name, value in named.items()}

    def persistent_id(self, value: Any) -> str | None:
        return self._names.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and not value.flags.forc:
            # NumPy would put it in C order. The order of the axes sets the order of later sums, and so their last bits.
            axes = np.argsort([-stride for stride in value.strides], kind="stable")
            return np.transpose, (np.ascontiguousarray(value.transpose(axes)), np.argsort(axes).tolist())
        if isinstance(value, SnpShard):
            return _compacted(value).__reduce_ex__(5)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, named: Mapping[str, Any]) -> None:
        super().__init__(stream)
        self._named = named

    def persistent_load(self, name: str) -> Any:
        return self._named[name]


def _compacted(shard: SnpShard) -> SnpShard:
    """With only its own rows of the packed calls."""
    packed, rows, pairs, samples = shard.source
    stored, own = rows >= 0, copy.copy(shard)
    packed = packed[rows[stored]] if stored.any() else packed[:1].copy()
    packed.flags.writeable = False
    own.source = packed, np.where(stored, stored.cumsum().reshape(rows.shape) - 1, -1).astype(np.int32), pairs, samples
    return own
