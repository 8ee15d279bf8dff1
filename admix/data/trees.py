"""Rooted trees of clusters.

Nodes 0 to K - 1 are the clusters, each further node comes after its children, and the last is the root. An edge of
drift F has the length -ln(1 - F), so that lengths add. *Shared drift* is (clusters, clusters): the length from the root
to the last ancestor that two clusters have in common, and on the diagonal to the cluster itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np


@dataclass(frozen=True, eq=False)
class Tree:
    parents: np.ndarray  # (nodes - 1,)
    lengths: np.ndarray  # (nodes - 1,) of the edge above each node

    @classmethod
    def from_shared_drift(cls, shared: np.ndarray) -> Tree:
        """Join the two clades that share the most, again and again. That is exact if a tree gave the values."""
        k = len(shared)
        between, sizes, nodes = np.array(shared, float), np.ones(k), list(range(k))
        parents, depths = np.zeros(2 * k - 2, np.int64), np.append(np.diag(between), np.zeros(k - 1))
        np.fill_diagonal(between, -np.inf)
        for node in range(k, 2 * k - 1):
            one, other = np.unravel_index(between.argmax(), between.shape)
            parents[[nodes[one], nodes[other]]], depths[node], nodes[one] = node, between[one, other], node
            joined = np.average(between[[one, other]], axis=0, weights=sizes[[one, other]])
            between[one], between[:, one], sizes[one] = joined, joined, sizes[one] + sizes[other]
            between[other] = between[:, other] = -np.inf
        return cls(parents, np.maximum(depths[:-1] - depths[parents], 0))

    @classmethod
    def from_distances(cls, distances: np.ndarray) -> Tree:
        """From the (clusters, clusters) lengths of paths, with the root halfway along the longest."""
        one, other = np.unravel_index(distances.argmax(), distances.shape)
        depths = np.maximum(distances[one], distances[other]) - distances[one, other] / 2
        return cls.from_shared_drift((depths[:, None] + depths - distances) / 2)

    @property
    def below(self) -> np.ndarray:
        """(nodes - 1, clusters): 1 where a cluster descends from an edge."""
        return _below(tuple(self.parents.tolist()))

    def shared_drift(self) -> np.ndarray:
        return self.below.T * self.lengths @ self.below

    def children(self, node: int) -> list[int]:
        """In the order of their first clusters."""
        return sorted(np.flatnonzero(self.parents == node).tolist(), key=lambda child: self.below[child].argmax())

    def newick(self, names: Sequence[str]) -> str:
        """With each edge's F as its length."""

        def text(node: int) -> str:
            if node < len(names):
                return names[node] if names[node].isalnum() else "'" + names[node].replace("'", "''") + "'"
            edges = (f"{text(child)}:{-np.expm1(-self.lengths[child]):.6f}" for child in self.children(node))
            return f"({','.join(edges)})"

        return text(len(self.parents)) + ";"


@lru_cache(64)
def _below(parents: tuple[int, ...]) -> np.ndarray:
    below = np.eye(len(parents) + 1, min(parents))
    for node, parent in enumerate(parents):
        below[parent] += below[node]
    below.flags.writeable = False
    return below[:-1]
