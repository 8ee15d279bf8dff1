"""Draws the origins with P integrated out, and moves each sample's ancestry on the way.

A draw of P has seen every sample, and holds each where it was. With many loci and few samples, that pull is far
stronger than the difference between two near clusters. Here each sample meets only what the others say.
"""

from operator import attrgetter
from typing import ClassVar, cast

import numpy as np

from admix.models.admixture import AdmixtureChain
from admix.models.moves.marginal import MarginalMove
from admix.models.priors.frequencies import FrequencyPrior, Known
from admix.models.priors.sources import SourcePrior
from admix.sampler.kernels import collapsed
from admix.sampler.kernels.concentration import SETTLING_STEPS
from admix.sampler.parts import Part
from admix.sampler.shards.base import all_terms
from admix.sampler.shards.planes import Planes, planes_of
from admix.sampler.simd.lanes import WIDTH
from admix.sampler.simd.streams import draw_seed
from admix.sampler.state import Values

_SETTLING_SLACK = 0.5  # far from its anchor a surrogate promises too much, and a sample would never set out
# A group is tight if most of its members start with nearly all their ancestry there. Most of those are its core.
_NEAR, _TIGHT, _MIN_CORE, _KEPT = 0.88, 0.6, 6, 0.75
_MIN_STEPS = 10  # before any sample counts as quiet
_QUIET_PERIOD = 3
_STEPS_AS_ONE = 3  # a step that tries a proposal in every lane does the work of several


class CollapsedMove(MarginalMove):
    """`MarginalMove`, for one sample after another. It keeps the origins, and so needs P only to begin.

    Samples that kept to one source late in burn-in are `quiet`, and take turns. Each cluster keeps at least its
    number in `cores` of unadmixed members, which restricts the prior.
    """

    key = "collapsed"
    schema: ClassVar = MarginalMove.schema | {"quiet": "quiet", "cores": "cores", "by_row": "by_row"}
    cores = np.zeros(1, int)
    quiet = np.zeros(1, bool)
    by_row = np.zeros(0, np.int32)

    def __init__(self) -> None:
        super().__init__()
        self.origins: np.ndarray | None = None  # as in a `collapsed.Table`. Rows that need none are never touched.
        self._is_inbred = False  # then all rows need them
        self._restored: Values = {}
        self._surrogate: np.ndarray | None = None
        self._loci = 0

    def save(self) -> Values:
        if self.origins is None:
            return super().save() | self._restored
        # Loci lie in one order whatever the width of a processor's vectors, but their padding differs.
        stored = self.by_row.any(axis=1) | self._is_inbred
        return super().save() | {"stored": stored, "origins": self.origins[stored, :, : self._loci]}

    def restore(self, values: Values) -> None:
        super().restore(values)
        self.forget()
        self._restored, self._surrogate = {name: values[name] for name in ("stored", "origins") if name in values}, None

    def forget(self) -> None:
        self.origins, self._restored = None, {}

    def adapt(self, chain: AdmixtureChain) -> None:
        self.quiet = np.count_nonzero(self.sums, axis=-1) == 1 if self.count > _MIN_STEPS else np.zeros(1, bool)
        super().adapt(chain)
        self._surrogate = None

    def _terms(self, chain: AdmixtureChain) -> np.ndarray:
        rows, k = chain.ancestry.shape
        self.curvature, self.scales = np.zeros((k * k, rows)), self.anchor.T
        self._surrogate = None
        return self._pass(chain, np.zeros(rows, int), all_terms(k))

    def __call__(self, chain: AdmixtureChain) -> None:
        if not self.anchor.size:
            if chain.settling:
                self._find_cores(chain)
                self._settle_prior(chain)
            self.adapt(chain)
        (rows, k), free = chain.ancestry.shape, chain.ancestry_prior.free
        steps = np.full(rows, -1 if chain.observations.inbreeding is None else 0)
        steps[free] = -(-self.steps() // _STEPS_AS_ONE)
        if not chain.settling:
            steps[self.quiet & (np.arange(self.count, self.count + rows) % _QUIET_PERIOD > 0)] = -1
        self._follow(chain, self._pass(chain, steps, k), steps > 0)

    def _find_cores(self, chain: AdmixtureChain) -> None:
        """Of the clusters that are tight groups at the start.

        The likelihood is flat as two near clusters move apart and their members turn admixed. So where the prior on P
        misfits, as after a filter on minor allele frequency, enough loci would outweigh any prior on Q.
        """
        if not isinstance(prior := chain.ancestry_prior, SourcePrior) or not prior.inferred:
            return
        k, homes = chain.ancestry.shape[1], chain.ancestry.argmax(axis=1)
        near = chain.ancestry.max(axis=1) > _NEAR
        counts = np.bincount(homes[near], minlength=k)
        is_tight = (counts >= _MIN_CORE) & (counts >= _TIGHT * np.bincount(homes, minlength=k))
        self.cores = (_KEPT * counts * is_tight).astype(int)
        chain.ancestry = np.where((near & is_tight[homes])[:, None], np.eye(k, dtype=np.float32)[homes], chain.ancestry)

    def _settle_prior(self, chain: AdmixtureChain) -> None:
        """Before Q first moves. Under too much drift, the members of near clusters would all turn admixed."""
        self.adapt(chain)  # for its counts
        chain.frequency_prior.settle(chain.parts)
        for min_step in SETTLING_STEPS:
            chain.frequency_prior.update(chain.parts, chain.rng, min_step)

    def _table(
        self, chain: AdmixtureChain, planes: Planes, inbreeding: np.ndarray, room: np.ndarray
    ) -> collapsed.Table:
        if self.origins is None:
            self.origins, self._loci = np.zeros(planes.alleles.shape, np.int8), chain.parts.blocks
            if not self._restored:
                return self._place_all(chain, planes, inbreeding, room)
            self.origins[self._restored["stored"], :, self._loci :] = -1
            self.origins[self._restored["stored"], :, : self._loci] = self._restored["origins"]
            self._restored = {}
        return planes.table(planes.lay_out(chain.parts.each(attrgetter("counts"))), self.origins)

    def _place_all(
        self, chain: AdmixtureChain, planes: Planes, inbreeding: np.ndarray, room: np.ndarray
    ) -> collapsed.Table:
        if (allowed := chain.ancestry_prior.allowed) is not None:  # a start need not heed them, and no walk mends that
            chain.ancestry *= allowed
            chain.ancestry /= chain.ancestry.sum(axis=1, keepdims=True)
        table, shapes = planes.table(planes.zeros(room.shape[1]), self.origins), planes.certain(chain.frequencies())
        self.by_row = np.empty(chain.ancestry.shape, np.int32)
        collapsed.place_all(table, shapes, chain.ancestry, inbreeding, draw_seed(chain.rng), room, self.by_row)
        return table

    def _pass(self, chain: AdmixtureChain, steps: np.ndarray, terms: int) -> np.ndarray:
        planes, prior, on_p = cast(Planes, planes_of(chain.parts.shards)), chain.ancestry_prior, chain.frequency_prior
        chain.ancestry, (rows, k) = chain.ancestry.copy(), chain.ancestry.shape
        inbreeding = np.zeros(rows) if chain.observations.inbreeding is None else chain.observations.inbreeding
        room, totals = planes.room(k), np.zeros((rows, terms))
        table = self._table(chain, planes, inbreeding, room)
        if self._surrogate is None:
            self._surrogate = np.array(np.vstack([self.anchor.T, self.scales, self.curvature]).T, np.float32, order="C")
        collapsed.sweep(
            table,
            planes.certain(chain.frequencies())
            if isinstance(on_p, Known)
            else planes.lay_out(chain.parts.each(_shapes, on_p)),
            chain.ancestry,
            inbreeding,
            steps,
            self._surrogate,
            np.array(prior.concentrations(), np.float32, order="C", ndmin=2),
            prior.log_weights(),
            self.cores if len(self.cores) == k else np.zeros(k, int),
            _SETTLING_SLACK * chain.settling,
            draw_seed(chain.rng),
            room,
            np.zeros((terms + k * (k + 4) + 1, WIDTH), np.float32),
            totals,
            self.by_row,
        )
        self._is_inbred = chain.observations.inbreeding is not None
        chain.parts.assign(_set_counts, planes.by_shard(table[3]))
        return totals.T


def _shapes(part: Part, prior: FrequencyPrior) -> np.ndarray:
    shapes = np.asarray(prior.shapes(part))
    return shapes if shapes.shape == part.counts.shape else np.broadcast_to(shapes, part.counts.shape)


def _set_counts(part: Part, counts: np.ndarray) -> None:
    part.counts = counts
