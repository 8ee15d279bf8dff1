"""Each diploid's inbreeding coefficient F: the probability that a call's two copies are one by descent.

Such a call is one observation, with one origin. Selfers have a high F, and pseudo-haploid samples and haploids written
as diploid have F = 1. The prior is Beta(1/2, 1/2), and `CollapsedMove` moves F.
"""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, cast

import numpy as np

from admix.models.admixture import AdmixtureChain
from admix.models.chain import ObservationModel
from admix.sampler.kernels import collapsed
from admix.sampler.shards.base import Shard
from admix.sampler.shards.planes import Planes, planes_of

_GRID = np.array([0.001, 0.3, 0.55, 0.8, 0.9, 0.95, 0.99])
_EVIDENCE = 15.0  # log units by which F = 0 must lose: to 0.3 in all samples together, or to 0.55 in one
_SCREENED_CALLS = 4_000_000


class Inbreeding(ObservationModel):
    schema: ClassVar = {"inbreeding": "inbreeding"}
    inbreeding: np.ndarray

    def __init__(self, start: np.ndarray) -> None:
        self.inbreeding = start.astype(float)

    def after_sweep(self, chain: AdmixtureChain) -> None:
        if chain.is_recorded:
            planes, own = cast(Planes, planes_of(chain.parts.shards)), self.inbreeding[:, None]
            chain.log_likelihoods = _log_likelihoods(planes, chain.ancestry, chain.frequencies(), own)[:, 0]

    def averaged(self) -> dict[str, np.ndarray]:
        return {"inbreeding": self.inbreeding}


def screen(shards: Sequence[Shard], ancestry: np.ndarray, frequencies: Sequence[np.ndarray]) -> np.ndarray | None:
    """A start for each sample's F, or None unless the mean is clearly above 0.15, or one sample's above 0.3.

    Below that, taking F as 0 narrows intervals by under 7% on average, so outbred data is spared the work.
    """
    calls = np.cumsum([len(ancestry) * len(shard.offsets) for shard in shards])
    count = int(np.searchsorted(calls, _SCREENED_CALLS)) + 1
    if not (planes := planes_of(shards[:count])):
        return None
    heights = partial(_log_likelihoods, planes, ancestry, frequencies[:count])
    none, some, much = heights(np.tile(_GRID[:3], (len(ancestry), 1))).T
    if max((some - none).sum(), (much - none).max()) < _EVIDENCE:
        return None
    return _GRID[heights(np.tile(_GRID, (len(ancestry), 1))).argmax(axis=1)]


def _log_likelihoods(
    planes: Planes, ancestry: np.ndarray, frequencies: Sequence[np.ndarray], inbreeding: np.ndarray
) -> np.ndarray:
    """For each of the (samples, any number) values of F."""
    q, k, totals = np.ascontiguousarray(ancestry, np.float32), ancestry.shape[1], np.empty(inbreeding.shape)
    table, shapes = planes.table(planes.zeros(k)), planes.certain(frequencies)
    collapsed.log_likelihoods(table, shapes, q, np.ascontiguousarray(inbreeding), planes.room(k), totals)
    return totals
