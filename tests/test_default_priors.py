"""The updates of the tree's and the sources' parameters, each alone, against their posteriors."""

import exact
import numpy as np
import pytest
import stated
import stated_priors
from scipy.special import gammaln

from admix.models.priors.drift import Ancestors, Correlated, TreeDrift
from admix.models.priors.sources import SourcePrior, usual_prior
from admix.sampler.kernels.seating import add_tables
from admix.sampler.parts import Parts
from admix.sampler.shards.tokens import TokenShard
from admix.sampler.threads import Threads

DRAWS = 200_000
COUNTS = [np.array([[7, 0], [4, 1], [0, 3], [1, 1]]), np.array([[2, 0, 0], [0, 0, 0], [0, 2, 1], [0, 0, 2]])]


@pytest.mark.parametrize(
    ("copies", "shape"),
    [(0, 1.0), (1, 1e-9), (2, 0.5), (3, 1.5), (8, 3.0), (301, 40.0), (41, 0.4), (5000, 7.0), (99, 1e-20)],
)
def test_tables_follow_the_chinese_restaurant(copies, shape):
    symbols, chances = 100_003, shape / (shape + np.arange(copies))
    inner, tables = np.full((1, symbols), 0.25, np.float32), np.zeros((1, symbols), np.float32)
    counts, total = np.full((1, symbols), copies, np.float32), np.zeros(1)
    add_tables(counts, inner, np.array([1]), np.array([4 * shape]), 1, tables, total)
    assert total[0] == pytest.approx(copies * symbols, rel=1e-3)
    mean, variance = chances.sum(), chances @ (1 - chances)
    assert tables.mean(dtype=float) == pytest.approx(mean, abs=4.5 * np.sqrt(variance / symbols))
    assert tables.var(dtype=float) == pytest.approx(variance, rel=0.02, abs=1e-6)


@pytest.mark.parametrize(
    "parents", [[4, 4, 4, 4], [4, 4, 5, 5, 6, 6], [4, 5, 6, 4, 5, 6]], ids=["star", "balanced", "ladder"]
)
def test_drifts_ancestors_and_lambda_reach_their_posterior_given_the_origins(parents):
    rng, k, parents = np.random.default_rng(1), 4, np.array(parents)
    shards = [TokenShard(np.array([0, n.shape[1]]), np.arange(n.shape[1]), np.array([0, n.shape[1]])) for n in COUNTS]
    parts, is_tree = Parts(shards, k, rng, Threads()), len(parents) > k
    parts.assign(lambda part, counts: np.copyto(part.counts, counts), COUNTS)
    prior = TreeDrift(k, None, 0.3, 0.2, "tree", 3.0) if is_tree else Correlated(k, None, 0.3, 0.2, max_lambda=3.0)
    prior.parents, prior.strengths = parents, np.ones(len(parents))
    for ancestors in parts.each(lambda part: part[Ancestors]):
        ancestors.frequencies = ancestors.frequencies.repeat(len(parents) + 1 - k, axis=0)

    def features(drift, lambdas, inner):
        spread, inner = np.log(drift[:, :k]).var(axis=1), inner.reshape(len(drift), -1)
        return np.column_stack([drift, spread, lambdas, inner, inner**2])

    draws = []
    for _ in range(6000):
        prior.update(parts, rng)
        inner = np.hstack(parts.each(lambda part: part[Ancestors].frequencies))
        draws.append((1 / (1 + prior.strengths), prior.concentration, inner))

    count = 2 * DRAWS  # the weights have a long tail
    drift, lambdas = stated_priors.drifts(rng, count, len(parents), k, 0.3, 0.2, is_tree), rng.uniform(0, 3, count)
    loci, weights = [stated_priors.down_a_tree(rng, parents, drift, lambdas, n.shape[1], k) for n in COUNTS], 1
    for nodes, counts in zip(loci, COUNTS, strict=True):
        shapes = np.maximum(nodes[:, parents[:k]], 1e-30) * (1 / drift[:, :k, None] - 1)
        weights = weights * exact.evidence(shapes, counts).prod(axis=1)
    found = features(*map(np.array, zip(*draws[100:], strict=True)))
    stated.assert_posterior(found, features(drift, lambdas, np.dstack(loci)[:, k:]), weights)


@pytest.mark.parametrize(
    "ancestry",
    [
        [[1, 0], [1, 0], [1, 0], [0, 1], [0.3, 0.7], [0.02, 0.98]],
        [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0.4, 0.6, 0], [0.9, 0.1, 0], [0, 0.5, 0.5], [0.2, 0.1, 0.7]],
        [[1, 0, 0], [0, 1, 0]],
    ],
)
def test_kinds_inclusion_and_alpha_reach_their_posterior_given_the_ancestry(ancestry):
    """A reference sample is added, which must say nothing."""
    rng, free = np.random.default_rng(2), np.array(ancestry, np.float32)
    k = free.shape[1]
    q = np.vstack([free, np.eye(k, dtype=np.float32)[1]])
    prior, draws = SourcePrior(len(q), k, np.vstack([np.ones_like(free), q[-1]]) > 0, usual_prior(10.0)), []
    for _ in range(6000):
        prior.take(q, q, rng)
        draws.append([*prior.kinds, *prior.inclusion, prior.alpha[0]])

    kinds, inclusion, alpha = stated_priors.source_parameters(rng, DRAWS, k)
    (sets, chances), logs = stated_priors.source_sets(kinds, inclusion), 0
    for row in free:
        shares = row[row > 0]
        logs += np.log(chances[:, (sets == (row > 0)).all(axis=1).argmax()]) + (alpha - 1) * np.log(shares).sum()
        logs += gammaln(len(shares) * alpha) - len(shares) * gammaln(alpha)
    found, proposals = (np.hstack([x, x**2]) for x in (np.array(draws[50:]), np.c_[kinds, inclusion, alpha]))
    stated.assert_posterior(found, proposals, np.exp(logs))
