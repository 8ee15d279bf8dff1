"""Moves each sample's ancestry with the origins summed out. Given the origins, a share near zero can only crawl."""

import math
from typing import ClassVar

import numpy as np

from admix.models.admixture import AdmixtureChain, Move, log_likelihoods
from admix.models.priors.sources import SourcePrior
from admix.sampler.kernels.walk import walk
from admix.sampler.parts import Part
from admix.sampler.simd.arrays import in_lanes
from admix.sampler.simd.streams import draw_seed

_LIFT = 0.5  # the anchor keeps this many over the root of a sample's copies from zero, where the curvature is erratic
_STEPS_PER_PAIR, _STEPS_PER_CLUSTER = 4, 20
# A share whose scale is so many deviations needs no warp. One would bend the narrow ridge between two near clusters.
_SYMMETRIC = 10.0


class MarginalMove(Move):
    """Walk on a surrogate for the likelihood, and accept each sample's end point by the true likelihood.

    The surrogate is built around an anchor, the mean of Q late in burn-in, and never from the present Q. That makes the
    move exact: it is the surrogate transition of Liu (2001, section 9.4).
    """

    key = "marginal"
    schema: ClassVar = {
        "steps": "count",
        "sums": "sums",
        "anchor": "anchor",
        "curvature": "curvature",
        "scales": "scales",
    }
    anchor: np.ndarray  # (samples, clusters)
    curvature: np.ndarray
    scales: np.ndarray

    def __init__(self) -> None:
        self.count, self.sums = 0, np.zeros(1)
        self.anchor = self.curvature = self.scales = np.zeros(0, np.float32)

    def adapt(self, chain: AdmixtureChain) -> None:
        anchor = self.sums / self.count if self.count else chain.ancestry
        self.count, self.sums = 0, np.zeros(1)
        anchor = anchor + _LIFT / np.sqrt(chain.parts.sizes + 1)[:, None]
        self.anchor, k = (anchor / anchor.sum(axis=1, keepdims=True)).astype(np.float32), anchor.shape[1]
        terms = self._terms(chain)
        places = np.zeros((k, k), int)
        places[np.tril_indices(k)] = np.arange(2 * k, len(terms))
        places = np.maximum(places, places.T)
        self.curvature = terms.astype(np.float32)[places.ravel()]
        scales = 0.75 * terms[places.diagonal()] / np.maximum(terms[k : 2 * k], 1e-9)  # match the third derivative
        scales = np.maximum(scales, self.anchor.T)
        is_skewed = scales**2 * terms[places.diagonal()] < _SYMMETRIC**2
        self.scales = np.where(is_skewed, np.minimum(scales, 1e3), 1e3).astype(np.float32)

    def _terms(self, chain: AdmixtureChain) -> np.ndarray:
        return chain.parts.total(_derivatives, self.anchor, True)

    def steps(self) -> int:
        k = self.anchor.shape[1]
        return min(_STEPS_PER_PAIR * math.comb(k, 2), _STEPS_PER_CLUSTER * k)

    def __call__(self, chain: AdmixtureChain) -> None:
        if not self.anchor.size:
            self.adapt(chain)
        rows, prior = len(chain.ancestry), chain.ancestry_prior
        gradient = chain.parts.total(_derivatives, self.anchor, False)
        proposal, gains = self._walk(chain, chain.ancestry, gradient, prior.log_weights(), self.steps())
        old, new = chain.row_log_likelihoods(), chain.parts.total(log_likelihoods, proposal)
        taken = np.zeros(rows, bool)
        taken[prior.free] = (new - old - gains > -chain.rng.standard_exponential(rows))[prior.free]
        chain.ancestry = np.where(taken[:, None], proposal, chain.ancestry)
        chain.log_likelihoods = np.where(taken, new, old)
        self._follow(chain, gradient, np.ones(rows, bool))

    def _walk(
        self, chain: AdmixtureChain, start: np.ndarray, gradient: np.ndarray, sets: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each sample's walk ends, and its gain on the surrogate."""
        ends, shapes = in_lanes(start.T), np.broadcast_to(chain.ancestry_prior.concentrations(), start.shape)
        surrogate = map(in_lanes, (shapes.T, self.anchor.T, gradient, self.curvature, self.scales))
        gains = np.empty_like(ends[0])
        walk(ends, *surrogate, sets, steps, draw_seed(chain.rng), gains, False)
        return ends.T[: len(start)].copy(), gains[: len(start)]

    def _follow(self, chain: AdmixtureChain, gradient: np.ndarray, visited: np.ndarray) -> None:
        """Also move `SourcePrior.if_admixed`. Nothing depends on it, and the surrogate alone is its likelihood."""
        if isinstance(prior := chain.ancestry_prior, SourcePrior):
            start = ends = prior.if_admixed if prior.if_admixed.size else self.anchor
            if not chain.phase:
                sets = prior.log_weights()
                sets[0] = -1e30
                ends = np.where(
                    visited[:, None], self._walk(chain, start, gradient, sets, self.steps() // 2 + 8)[0], start
                )
            prior.take(chain.ancestry, ends, chain.rng)
        self.count, self.sums = self.count + 1, self.sums + chain.ancestry


def _derivatives(part: Part, anchor: np.ndarray, curvature: bool) -> np.ndarray:
    return part.shard.derivatives(anchor, part.frequencies, curvature)
