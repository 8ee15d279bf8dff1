"""The covariance between different samples' genotypes. It needs no fit, and so can judge fits.

A sample's product with itself holds its own noise and inbreeding, which are no structure. So it is replaced by what
the leading axes predict, as in HeteroPCA (Zhang, Cai and Wu 2022).
"""

from functools import cached_property

import numpy as np

from admix.data.dosages import Dosages, dosages, thinned
from admix.data.genotypes import Genotypes
from admix.optimize.components import principal_axes

MAX_SAMPLES = 600
MAX_CELLS = 8_000_000
STRETCHES = 40
_ROUNDS = 5
_CLEAR = 1.5  # times the strongest axis of noise, which linkage disequilibrium raises
_MAX_TURN = 0.3  # between modes with the same axes: the sum of the squared sines of their angles


class Covariance:
    """Of the `members`, a fixed random choice of the samples, at evenly spaced loci among these."""

    def __init__(self, genotypes: Genotypes, loci: np.ndarray, samples: np.ndarray | None = None) -> None:
        self.genotypes = genotypes
        samples = np.arange(len(genotypes.samples)) if samples is None else samples
        self.members = np.sort(np.random.default_rng(0).permutation(samples)[:MAX_SAMPLES])
        loci = thinned(genotypes, loci, MAX_CELLS // len(self.members))
        self.stretches = np.array_split(loci, min(STRETCHES, len(loci)))
        parts = self._dosages(self.members)
        self.stretch_of = np.repeat(np.arange(len(parts)), [len(part.shares) for part in parts])  # (rows,)
        # (rows,): the locus of each. Within a stretch, those of two alleles come first.
        ordered = [part[np.argsort(genotypes.calls.is_wide[part], kind="stable")] for part in self.stretches]
        self.locus_of = np.concatenate(ordered)[np.concatenate([part.leading for part in parts]).cumsum() - 1]
        self.frequencies = np.vstack([part.frequencies() for part in parts])  # (rows, 1)
        # A row of weight 2 stands for both alleles. An allele that one sample alone has says nothing of pairs.
        mirrored = np.vstack([part.weights for part in parts]) == 2
        carriers = np.vstack([_carriers(part) for part in parts])
        variances = self.frequencies * np.where(mirrored, 1 - self.frequencies, 1)
        self._scales = ((carriers > 1) / np.sqrt(np.maximum(variances, 1e-9))).astype(np.float32)
        # (rows, members) float32: the standardised dosages, 0 where missing; and 1 where called
        self.values, self.called = self._standardised(parts)
        self.total = float((np.square(self.values).sum(axis=0) / np.maximum(self.called.sum(axis=0), 1)).sum()) or 1.0

    @cached_property
    def between(self) -> np.ndarray:
        """(members, members), as shares of their `total` variance."""
        return _without_noise(mean_products(self.values, self.called) / self.total, len(self.values))

    def explained(self, ancestry: np.ndarray) -> float:
        """The covariance between samples that lies in the span of this (samples, K) ancestry.

        Its unit is a share of the members' total variance. A cluster that holds under 0.1% of a sample adds nothing.
        """
        basis = self._basis(ancestry)
        return float(np.vdot(basis, self.between @ basis))

    def stands_out(self, ancestry: np.ndarray) -> bool:
        """Whether all K - 1 axes of this ancestry are clearly stronger than any that noise makes."""
        basis = self._basis(ancestry)
        variances = np.linalg.eigvalsh(basis.T @ self.between @ basis)
        return np.count_nonzero(variances > _CLEAR * self._edge) == ancestry.shape[1] - 1

    def best_mode(self, ancestries: list[np.ndarray], sources: list[np.ndarray | None]) -> int:
        """Of modes with the likeliest first. `sources` is each sample's mean number of them, where that may vary.

        The likelihood pays to fit noise, but weighs real structure better than the covariance does. So if the likeliest
        mode stands out, only modes with the same axes vie with it. Such is a population that passes for a blend of its
        neighbour and a cluster without members. A mode scores what it explains, less what noise would give it.
        """
        bases, k = [self._basis(ancestry) for ancestry in ancestries], ancestries[0].shape[1]
        is_settled, samples, rows = self.stands_out(ancestries[0]), len(self.members), len(self.values)
        # A free share costs the noise that it fits on the weakest axis: times 2, as in AIC, or where only the number of
        # shares is in question, times the logarithm of BIC.
        weakest = max(_leading(self.between, max(k - 1, 1))[0][-1], self._edge)
        cost = (np.log(samples) if is_settled else 2) * self._noise / rows * (1 + self._noise / weakest)

        def score(mode: int) -> float:
            if is_settled and np.square(bases[0].T @ bases[mode]).sum() < k - 1 - _MAX_TURN:
                return -np.inf
            free = 0 if (own := sources[mode]) is None else own[self.members].sum() - samples
            return self.explained(ancestries[mode]) - self._edge * bases[mode].shape[1] - cost * free

        return max(range(len(ancestries)), key=score)

    def _basis(self, ancestry: np.ndarray) -> np.ndarray:
        columns = np.nan_to_num(ancestry[self.members]).astype(float)
        vectors, lengths, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
        return vectors[:, lengths > 1e-3]

    @property
    def _noise(self) -> float:
        """A member's own variance."""
        return max(1 - float(np.trace(self.between)), 1e-9) / len(self.members)

    @property
    def _edge(self) -> float:
        return _noise_edge(self._noise, len(self.members), len(self.values))

    def axes(self, count: int) -> np.ndarray:
        """(samples, count) scores of all samples, the strongest axis first, each times the root of its covariance."""
        found = min(count, len(self.members))
        scores = np.zeros((len(self.genotypes.samples), count))
        if not found:
            return scores
        variances, vectors = _leading(self.between, found)
        own = vectors * np.sqrt(np.maximum(variances, 0))
        scores[self.members, :found] = own
        others = np.setdiff1d(np.arange(len(scores)), self.members)
        if len(others):
            loadings = self.values @ (vectors / np.maximum(self.called.mean(axis=0), 0.05)[:, None]).astype(np.float32)
            gains = np.sqrt(np.maximum(variances, 0)) / np.maximum(variances * self.total, 1e-12)
            for batch in np.array_split(others, -(-len(others) * len(self.values) // MAX_CELLS)):
                values, called = self._standardised(self._dosages(batch))
                scores[batch, :found] = values.T @ loadings / np.maximum(called.sum(axis=0), 1)[:, None] * gains
        return scores

    def _dosages(self, samples: np.ndarray) -> list[Dosages]:
        read = dosages if self.genotypes.likelihoods is None else _likeliest
        return [read(self.genotypes, stretch, samples) for stretch in self.stretches]

    def _standardised(self, parts: list[Dosages]) -> tuple[np.ndarray, np.ndarray]:
        called = np.vstack([part.copies > 0 for part in parts]).astype(np.float32)
        values = np.vstack([part.shares for part in parts])
        values -= self.frequencies
        values *= self._scales
        values *= called
        return values, called


def _likeliest(genotypes: Genotypes, loci: np.ndarray, samples: np.ndarray) -> Dosages:
    """Likelihoods give their likeliest genotype. Unlike a posterior mean, it has the right mean at any depth."""
    assert genotypes.likelihoods is not None
    likelihoods = genotypes.likelihoods[np.ix_(loci, samples)]
    likeliest = likelihoods == likelihoods.max(axis=2, keepdims=True)
    ties = likeliest.sum(axis=2, dtype=np.float32)
    copies = np.where(ties < 3, np.float32(2), np.float32(0))
    shares = likeliest @ np.array([1, 0.5, 0], np.float32) / ties * (copies > 0)
    return Dosages(shares, copies, np.full((len(loci), 1), 2, np.float32), np.ones(len(loci), bool))


def _carriers(part: Dosages) -> np.ndarray:
    """(rows, 1): the samples that have the allele, or that have another, whichever are fewer."""
    having, lacking = part.shares > 0, (part.shares < 1) & (part.copies > 0)
    return np.minimum(having.sum(axis=1), lacking.sum(axis=1))[:, None]


def mean_products(values: np.ndarray, called: np.ndarray) -> np.ndarray:
    """Over the rows that both samples have. Pairs that share few rows are drawn towards 0."""
    shared = len(values) if called.all() else called.T @ called
    return (values.T @ values).astype(float) / np.maximum(shared, max(1, 0.02 * np.max(shared)))


def _without_noise(products: np.ndarray, rows: int) -> np.ndarray:
    """Each sample's own noise is what the axes that stand out of the noise leave of its product with itself."""
    samples = len(products)
    noise = np.diag(products).copy()
    for _ in range(_ROUNDS):
        between = _centred(products - np.diag(noise))
        variances, vectors = _leading(between, max(1, samples // 3))
        shared = vectors**2 @ np.where(variances > _noise_edge(noise.mean(), samples, rows), variances, 0)
        noise = np.maximum(noise + np.diag(between) - shared, 0)
    return _centred(products - np.diag(noise))


def _noise_edge(noise: float, samples: int, rows: int) -> float:
    """The strongest axis between samples that their own noise makes, by the Marchenko-Pastur law."""
    return float(noise * ((1 + np.sqrt(samples / rows)) ** 2 - 1))


def _centred(matrix: np.ndarray) -> np.ndarray:
    matrix = matrix - matrix.mean(axis=0)
    return matrix - matrix.mean(axis=1, keepdims=True)


def _leading(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    variances, vectors = principal_axes(matrix)
    return variances[:count], vectors[:, :count]
