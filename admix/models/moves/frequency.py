"""Moves the SNP frequencies of clusters that have few unadmixed members, with the origins summed out.

Given the origins, such a cluster's frequencies seem far better known than they are. So they crawl to and from zero,
and the cluster's drift can only follow them.
"""

from typing import ClassVar

import numpy as np

from admix.models.admixture import AdmixtureChain, Move
from admix.models.moves.ridge import Anchors
from admix.models.priors.frequencies import FrequencyPrior
from admix.sampler.kernels.walk import NO_SETS, walk
from admix.sampler.parts import Part, PartState
from admix.sampler.shards.snps import SnpShard
from admix.sampler.simd.arrays import in_lanes
from admix.sampler.simd.streams import draw_seed

_MAX_KNOWN = 0.7  # the information on a cluster's frequencies, as a share of what it would be given the origins
_STEPS = 2
_NO_WARP = 1e3


class _Parabolas(PartState):
    key = "parabolas"
    schema: ClassVar = {"terms": "terms"}

    def __init__(self, part: Part) -> None:
        # (clusters, 3, loci): a frequency of allele 2, and the slope and curvature
        self.terms = np.zeros(0, np.float32)


class FrequencyMove(Move):
    """The move of `MarginalMove`, with a locus for a sample. It takes the clusters that need it in turn.

    Each locus's surrogate is a parabola through three points of its likelihood, around the mean of P that the ridge
    move last took. It is fixed after burn-in.
    """

    key = "frequency"
    schema: ClassVar = {"clusters": "clusters", "steps": "calls"}

    def __init__(self) -> None:
        self.clusters: list[int] = []
        self.calls = 0

    def adapt(self, chain: AdmixtureChain) -> None:
        sizes, ancestry = chain.parts.sizes / chain.parts.blocks, chain.ancestry
        seen, hidden = sizes @ ancestry**2, sizes @ ancestry
        strengths = chain.parts.total(_prior_copies, chain.frequency_prior) / chain.parts.blocks
        self.fit(chain, np.flatnonzero(seen + strengths < _MAX_KNOWN * (hidden + strengths)).tolist(), seen)

    def fit(self, chain: AdmixtureChain, clusters: list[int], copies: np.ndarray) -> None:
        fitted = chain.parts.each(_fit_parabolas, chain.ancestry, clusters, copies)
        self.clusters = clusters if any(fitted) else []

    def __call__(self, chain: AdmixtureChain) -> None:
        if self.clusters:
            self.calls += 1
            cluster = self.clusters[self.calls % len(self.clusters)]
            chain.parts.each(_move, chain.ancestry, cluster, chain.frequency_prior)
            chain.log_likelihoods = None


def _prior_copies(part: Part, prior: FrequencyPrior) -> np.ndarray:
    return np.broadcast_to(prior.shapes(part), part.frequencies.shape).sum(axis=1, dtype=np.float64)


def _with_row(frequencies: np.ndarray, cluster: int, pairs: np.ndarray) -> np.ndarray:
    """`pairs` is (2, loci)."""
    changed = frequencies.copy()
    changed[cluster, 0::2], changed[cluster, 1::2] = pairs
    return changed


def _fit_parabolas(part: Part, ancestry: np.ndarray, clusters: list[int], copies: np.ndarray) -> bool:
    if not (clusters and isinstance(part.shard, SnpShard) and part[Anchors].means.size):
        return False
    means, pooled = np.split(part[Anchors].means, [-1])
    part[_Parabolas].terms = parabolas = np.zeros((len(means), 3, means.shape[1] // 2), np.float32)
    for cluster in clusters:
        mixed = (means[cluster, 1::2] + pooled[0, 1::2]) / 2
        reach = np.minimum(1.5 * np.sqrt(mixed * (1 - mixed) / (copies[cluster] + 1)), 0.4)
        centre = np.clip(means[cluster, 1::2], 1.1 * reach, 1 - 1.1 * reach)
        middle, *ends = (_with_row(means, cluster, np.array([1 - x, x])) for x in centre + np.outer([0, -1, 1], reach))
        below, above = (part.shard.locus_changes(ancestry, middle, end) for end in ends)
        parabolas[cluster] = centre, (above - below) / (2 * reach), np.maximum(-(above + below) / reach**2, 1)
    return True


def _move(part: Part, ancestry: np.ndarray, cluster: int, prior: FrequencyPrior) -> None:
    if not isinstance(part.shard, SnpShard):
        return
    old, (centre, slope, curvature) = part.frequencies, part[_Parabolas].terms[cluster]
    loci, zero = len(centre), np.zeros_like(centre)
    shapes = np.broadcast_to(prior.shapes(part), old.shape)
    pairs, shapes = (in_lanes(values[cluster].reshape(loci, 2).T) for values in (old, shapes))
    surrogate = (in_lanes(np.array(rows)) for rows in ([1 - centre, centre], [zero, slope], [zero] * 3 + [curvature]))
    gains = np.empty_like(pairs[0])
    walk(pairs, shapes, *surrogate, np.full_like(pairs, _NO_WARP), NO_SETS, _STEPS, draw_seed(part.rng), gains, False)
    new = _with_row(old, cluster, pairs[:, :loci])
    log_ratios = part.shard.locus_changes(ancestry, old, new) - gains[:loci]
    taken = log_ratios > -part.rng.standard_exponential(loci, np.float32)
    new[cluster] = np.where(np.repeat(taken, 2), new[cluster], old[cluster])
    part.frequencies = new
