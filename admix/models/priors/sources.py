"""The prior on Q under which a sample has one source or several, and its other shares are exactly zero."""

import math
from operator import add
from typing import ClassVar

import numpy as np

from admix.data.estimate import IF_ADMIXED
from admix.models.priors.ancestry import AncestryPrior
from admix.sampler.kernels.concentration import LogPrior, slice_step
from admix.sampler.kernels.sources import count_sources

_MIN_ALPHA = 1.0
# A population can always be recast as a mixture of a neighbour and a cluster that nobody belongs to, and the data
# barely tells the two apart. So where any cluster has unadmixed members, each is expected to have some.
EVENNESS = 6.0


def usual_prior(maximum: float) -> LogPrior:
    """Gamma(2, 1) above 1. Below, shares would pile up next to zero, where no data tells them from absent sources."""
    minimum = min(_MIN_ALPHA, maximum / 4)
    return lambda alpha: math.log(alpha) - alpha if minimum < alpha <= maximum else -math.inf


class SourcePrior(AncestryPrior):
    """A sample is wholly from cluster k with probability `kinds[k]`, and admixed with probability `kinds[-1]`.

    An admixed sample has each cluster as a source with probability `inclusion[k]`, given that it has at least two.
    Its shares of those are Dirichlet(alpha). `kinds[-1]` is Beta(1, clusters), the rest is shared out by
    Dirichlet(EVENNESS), and `inclusion` is uniform. Without a `log_prior` for alpha, all are held. Only the marginal
    move changes a sample's sources.

    `if_admixed` is a draw of each sample's shares given that it has several sources, which its intervals also cover.
    """

    schema: ClassVar = AncestryPrior.schema | {
        "sources": "sources",
        "kinds": "kinds",
        "inclusion": "inclusion",
        "if_admixed": "if_admixed",
    }

    def __init__(
        self,
        rows: int,
        clusters: int,
        allowed: np.ndarray | None = None,
        log_prior: LogPrior | None = None,
        alpha: float = 1.0,
        admixed_share: float = 0.5,
    ) -> None:
        super().__init__(np.full(clusters, alpha), "shared" if log_prior else None, allowed, log_prior)
        self.sources = np.ones((rows, clusters), bool) if allowed is None else allowed.copy()
        self.is_free = self.sources.all(axis=1)
        self.kinds, self.inclusion = (
            np.append(np.full(clusters, (1 - admixed_share) / clusters), admixed_share),
            np.full(clusters, 0.5),
        )
        self.if_admixed = np.zeros(0, np.float32)

    def hyperparameters(self) -> dict[str, np.ndarray]:
        share = {"admixed_share": np.array(self.kinds[-1])} if self.inferred else {}
        return super().hyperparameters() | share | {IF_ADMIXED: self.if_admixed}

    def shapes(self) -> np.ndarray:
        return self.sources * self.alpha

    def concentrations(self) -> np.ndarray:
        return self.alpha

    def log_weights(self) -> np.ndarray:
        """(3, clusters + 1) float32: the terms of the log prior of m sources, with the constant of their Dirichlet.

        One source k has [0, k]. Several have [1, m], and [2, k] for each of them.
        """
        k, alpha, odds, kinds = len(self.alpha), float(self.alpha[0]), self._odds(), self.kinds.tolist()
        several = math.log(kinds[-1] / _odds_of_several(odds))
        by_size = [several + math.lgamma(m * alpha) - m * math.lgamma(alpha) if m else 0 for m in range(k + 1)]
        return np.array([[*map(math.log, kinds)], by_size, [*map(math.log, odds), 0]], np.float32)

    def _odds(self) -> list[float]:
        return [own / (1 - own) for own in self.inclusion.tolist()]

    def take(self, ancestry: np.ndarray, if_admixed: np.ndarray, rng: np.random.Generator) -> None:
        """Follow a move that may have changed the sources, and draw the parameters given Q."""
        self.sources, self.if_admixed = ancestry > 0, np.array(if_admixed, ancestry.dtype, order="C")
        tallies = np.zeros((3, len(self.alpha) + 1), np.int64)
        logs = count_sources(ancestry, self.is_free, self.if_admixed, tallies)
        if self.inferred:
            alone, included, by_size = tallies.tolist()
            self._draw_kinds(alone[:-1], sum(by_size), rng)
            self._draw_inclusion(included[:-1], sum(by_size), rng)
            self._draw_alpha([pair for pair in enumerate(by_size) if pair[1]], logs, rng)

    def _draw_kinds(self, alone: list[int], admixed: int, rng: np.random.Generator) -> None:
        share = rng.beta(admixed + 1, sum(alone) + len(alone))
        gammas = [rng.standard_gamma(count + EVENNESS) for count in alone]  # NumPy is slow to check an array's values
        scale = (1 - share) / sum(gammas)
        self.kinds = np.array([*(gamma * scale for gamma in gammas), share])

    def _draw_inclusion(self, included: list[int], admixed: int, rng: np.random.Generator) -> None:
        """By way of the sets of fewer than two sources that would have been drawn, and thrown back, before these."""
        odds = self._odds()
        rate = rng.standard_gamma(admixed) / _odds_of_several(odds)
        refused = [rng.poisson(rate * own) for own in odds]
        drawn = admixed + sum(refused) + rng.poisson(rate)
        totals = map(add, included, refused, strict=True)
        self.inclusion = np.array([rng.beta(own + 1, drawn - own + 1) for own in totals])

    def _draw_alpha(self, by_size: list[tuple[int, int]], logs: float, rng: np.random.Generator) -> None:
        shares = sum(size * count for size, count in by_size)

        def log_density(alpha: float) -> float:
            """Of its logarithm."""
            constants = sum([count * math.lgamma(m * alpha) for m, count in by_size]) - shares * math.lgamma(alpha)
            return constants + alpha * logs + self.log_prior(alpha) + math.log(alpha)

        width = 8 / math.sqrt(1 + (shares - sum(count for _, count in by_size)) / 2)
        self.alpha = np.full(len(self.alpha), slice_step(rng, float(self.alpha[0]), log_density, min(width, 3.0)))

    def update(self, counts: np.ndarray, rng: np.random.Generator, min_step: float = 0.0) -> None:
        """The parameters are drawn given Q, in `take`."""

    def draw(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return super().draw(counts, rng) * self.sources


def _odds_of_several(odds: list[float]) -> float:
    """The sum, over the sets of two or more clusters, of the product of their odds."""
    one = several = 0.0
    for own in odds:
        one, several = one + own, several + (one + several) * own
    return several
