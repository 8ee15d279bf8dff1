"""The correlated prior: the clusters' frequencies have drifted from those of an ancestor, alone or down a tree."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np

from admix.data.trees import Tree
from admix.models.priors.frequencies import MAX_LAMBDA, MIN_LAMBDA, FrequencyPrior
from admix.sampler.kernels import edges
from admix.sampler.kernels.blocks import block_sums, block_totals
from admix.sampler.kernels.concentration import ONE, accepts, draw_factor, edge_changes, rising_change
from admix.sampler.kernels.dirichlet import draw_dirichlet
from admix.sampler.kernels.seating import add_tables
from admix.sampler.parts import Part, Parts, PartState
from admix.sampler.simd.streams import draw_seed
from admix.sampler.state import Values

_SURE_OF_LAMBDA = 500  # free frequencies in a cluster
_START_LENGTHS = 1e-3, 1.0  # bounds on an edge's first length


class Ancestors(PartState):
    """Each array is (inner nodes, symbols), with the root last. `sizes` has the sums of `tables` by locus."""

    key = "ancestral"
    schema: ClassVar = {"frequencies": "frequencies"}

    def __init__(self, part: Part) -> None:
        self.frequencies = self.tables = self.sizes = part.shard.pooled_frequencies[None].copy()

    def restore(self, values: Values) -> None:
        super().restore(values)
        self.frequencies = np.atleast_2d(self.frequencies)  # a star's one ancestor may be given as a flat row


class Correlated(FrequencyPrior):
    """The root is Dirichlet(lambda), and a node under a parent p is Dirichlet(p (1 - F) / F), with F ~ Gamma.

    This class is the star of Falush et al. (2003), whose clusters all descend from the root. `drift` is "per-cluster";
    "shared", for one F; or else the clusters' F are also tied to each other. Without a tie, weak data lets one
    cluster's F go to zero, and that cluster become a blend of the others. A `concentration` of None infers lambda,
    under a uniform prior up to `max_lambda`.
    """

    schema: ClassVar = {"strengths": "strengths", "lambda": "concentration"}
    held = False

    def __init__(
        self,
        clusters: int,
        concentration: float | None = 1.0,
        mean: float = 0.01,
        deviation: float = 0.05,
        drift: str = "per-cluster",
        max_lambda: float = MAX_LAMBDA,
    ) -> None:
        self.k, self.shared, self.tied = clusters, drift == "shared", drift not in ("shared", "per-cluster")
        self.concentration, self.max_lambda = concentration or 1.0, None if concentration else max_lambda
        self.shape, self.scale = (mean / deviation) ** 2, deviation**2 / mean
        self.parents = np.full(clusters, clusters)  # as in a `Tree`
        self.strengths = np.full(clusters, 9.0)  # (1 - F) / F of the edge above each node

    def hyperparameters(self) -> dict[str, np.ndarray]:
        return {"drift": self._drift()} | ({"lambda": np.array(self.concentration)} if self.max_lambda else {})

    def _drift(self) -> np.ndarray:
        return 1 / (1 + self.strengths)

    def averaged_on(self, part: Part) -> dict[str, np.ndarray]:
        return {"ancestral": part[Ancestors].frequencies[-1]}

    def shapes(self, part: Part) -> np.ndarray:
        shapes = part[Ancestors].frequencies.take(self.parents[: self.k] - self.k, axis=0)
        shapes *= self.strengths[: self.k, None].astype(np.float32)
        return shapes

    def update(self, parts: Parts, rng: np.random.Generator, min_step: float = 0.0) -> None:
        """Up the tree for the tables, and then down it: each edge's F with its node integrated out, then the node."""
        freedom, count = parts.symbols - parts.blocks, len(self.parents)
        is_free = self.max_lambda and not (self.held and freedom >= _SURE_OF_LAMBDA)
        self.concentration = float(self.concentration)  # a checkpoint gives an array
        proposed = self.concentration * (draw_factor(rng, freedom / 2, min_step) if is_free else 1)
        found = parts.total(self._ascend, proposed)
        if self.max_lambda and is_free and accepts(rng, found[-1] + math.log(proposed / self.concentration)):
            self.concentration = proposed if MIN_LAMBDA < proposed < self.max_lambda else self.concentration
        groups = np.zeros(count, int) if self.shared else np.arange(count)
        strengths, bars, prior = np.array([self.strengths] * 2, float), np.empty(count), (self.shape, self.scale)
        self.strengths, new, draws = strengths[0], strengths[1], rng.random((4, count))
        edges.propose(self.strengths, groups, found / parts.blocks, freedom, min_step, prior, draws, new, bars)
        for level, nodes in _levels(tuple(self.parents.tolist())):
            changes = parts.total(self._descend, level, nodes, strengths)
            edges.decide(self.strengths, groups, nodes, new, bars, changes, self.k * self.tied)

    def _ascend(self, part: Part, proposed: float) -> np.ndarray:
        """Each node's copies, or its children's tables; and then the log-likelihood ratio of a new lambda."""
        ancestors, offsets, found = part[Ancestors], part.shard.offsets, np.zeros(len(self.parents) + 1)
        inner, seed = ancestors.frequencies, draw_seed(part.rng)
        tables = ancestors.tables = np.zeros(inner.shape, np.float32)
        add_tables(part.counts, inner, self.parents, self.strengths, seed, tables, found)
        ancestors.sizes = block_sums(tables, offsets)
        if proposed != self.concentration:
            alleles = (offsets[1:] - offsets[:-1]).astype(np.float32)
            found[-1] = rising_change(tables[-1], self.concentration, proposed, ONE)
            found[-1] -= rising_change(ancestors.sizes[-1], self.concentration, proposed, alleles)
        return found

    def _descend(self, part: Part, level: Sequence[int], nodes: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        """Draw the frequencies of a level, and give the log-likelihood ratio of new strengths above these nodes."""
        k, offsets, ancestors = self.k, part.shard.offsets, part[Ancestors]
        inner, tables = ancestors.frequencies, ancestors.tables
        for node in level:
            is_root = node == len(self.parents)
            prior = self.concentration if is_root else inner[self.parents[node] - k] * float(strengths[0, node])
            own = inner[node - k : node - k + 1]
            draw_dirichlet(np.add(tables[node - k], prior, out=own), draw_seed(part.rng), offsets)
        counts, sizes = (part.counts, block_sums(part.counts, offsets)) if nodes[0] < k else (tables, ancestors.sizes)
        changes = np.zeros(len(self.parents))
        edge_changes(counts, sizes, nodes, inner, self.parents, strengths, ONE, changes)
        return changes


@lru_cache(64)
def _levels(parents: tuple[int, ...]) -> list[tuple[list[int], np.ndarray]]:
    """From the root down: the inner nodes at each depth, and their inner children, or at the last all the leaves."""
    above = np.array(parents)
    k, level, levels = int(above.min()), [len(above)], []
    while level:
        inner = np.flatnonzero(np.isin(above[k:], level)) + k
        levels.append((level, inner if len(inner) else np.arange(k)))
        level = inner.tolist()
    return levels


@lru_cache(16)
def _paths(parents: tuple[int, ...]) -> np.ndarray:
    """(clusters, other clusters, edges): 1 where an edge lies between the two."""
    below = Tree(np.array(parents), np.zeros(0)).below.T
    return np.abs(np.array([np.delete(below, k, axis=0) - own for k, own in enumerate(below)]))


class TreeDrift(Correlated):
    """The clusters are the leaves of a binary tree. An inner edge may shrink to nothing, so a star remains possible.

    The tree's shape is learned in burn-in from the distances between the clusters, and then held. Its F are sampled.
    With many loci lambda is held too: it matters little to Q, and would only creep along with the root's place.
    """

    schema: ClassVar = Correlated.schema | {"parents": "parents", "learned": "learned", "held": "held"}
    learned = False

    def _tree(self) -> Tree:
        return Tree(self.parents, np.log1p(1 / self.strengths))

    def _drift(self) -> np.ndarray:
        """Half the path to the nearest other cluster. The data fixes paths far better than where they branch."""
        paths = _paths(tuple(self.parents.tolist())) @ np.log1p(1 / self.strengths)
        return -np.expm1(paths.min(axis=1) / -2)

    def averaged(self) -> dict[str, np.ndarray]:
        return {"shared_drift": self._tree().shared_drift()}

    def hold(self) -> None:
        self.held = True

    def settle(self, parts: Parts) -> None:
        """Two clusters' heterozygosity between them is their last common ancestor's, which also finds the root."""
        if self.held:
            return
        differing, pairs = parts.total(_pairs)
        between = differing / np.maximum(pairs, 1e-9)
        between = np.where(pairs > parts.blocks, between, between.max()) / (between.mean() + 1e-9)
        tree = Tree.from_distances(2 * (between - np.diag(between.diagonal())))
        tree.lengths[: self.k] -= between.diagonal()
        if not self.learned or set(map(bytes, tree.below)) != set(map(bytes, self._tree().below)):
            self.parents, self.strengths = tree.parents, 1 / np.expm1(np.clip(tree.lengths, *_START_LENGTHS))
            parts.each(_start_ancestors, np.vstack([tree.below[self.k :], np.ones(self.k)]))
        self.learned = True


def _pairs(part: Part) -> np.ndarray:
    """(2, clusters, clusters) sums over loci: the pairs of two copies that differ, and all such pairs."""
    counts, sizes = part.counts.astype(float), block_sums(part.counts, part.shard.offsets).astype(float)
    pairs = sizes @ sizes.T
    return np.array([pairs - counts @ counts.T, pairs - np.diag(sizes.sum(axis=1))])


def _start_ancestors(part: Part, below: np.ndarray) -> None:
    counts = below.astype(np.float32) @ part.counts + part.shard.pooled_frequencies
    part[Ancestors].frequencies = counts / block_totals(counts, part.shard.offsets)
