"""The shift of admixed samples that the covariance finds, and the intervals that allow for it."""

from dataclasses import replace

import numpy as np
import pytest

import admix
from admix.inference.bias import ancestry_bias
from admix.inference.covariance import Covariance

PURE, LOCI = 45, 20_000


@pytest.fixture(scope="module")
def study():
    """Genotypes, and the true ancestry. The last 30 are admixed."""
    rng = np.random.default_rng(1)
    truth = np.vstack([np.repeat(np.eye(3), PURE // 3, axis=0), rng.dirichlet([2, 2, 2], 30)])
    root = rng.uniform(0.1, 0.9, LOCI)
    frequencies = rng.beta(9 * root, 9 * (1 - root), (3, LOCI))
    return admix.read((rng.random((len(truth), LOCI, 2)) < (truth @ frequencies)[..., None]).astype(int)), truth


@pytest.fixture(scope="module")
def fit(study):
    genotypes = study[0].subset(loci=np.arange(1500))
    groups = {name: "abc"[row // 15] for row, name in enumerate(genotypes.samples[:PURE]) if row % 3}
    return admix.run(genotypes, popmap=groups, supervised=True, seed=1, burnin=40, sweeps=40, chains=1)


@pytest.mark.parametrize("stretch", [0.85, 1.0, 1.15])
def test_a_stretch_of_the_admixed_samples_is_found(study, stretch):
    genotypes, truth = study
    admixed = np.arange(len(truth)) >= PURE
    given = np.where(admixed[:, None], 1 / 3 + stretch * (truth - 1 / 3), truth)
    bias = ancestry_bias(Covariance(genotypes, np.arange(LOCI)), given, admixed.astype(float))
    assert np.abs(bias.sum(axis=1)).max() < 1e-9
    assert (given - given @ bias - truth)[admixed].std() < 0.006  # a stretch of 15% is off by 0.027


def test_intervals_reach_further_by_the_bias_but_not_those_of_references(fit):
    (low, high), shift = replace(fit, bias=None).interval(), np.array([0.05, -0.05, 0])
    wider = replace(fit, bias=np.tile(shift, (3, 1))).interval()
    is_free = np.array([group is None for group in fit.groups])[:, None]
    np.testing.assert_allclose(wider[0], np.maximum(low - [0.05, 0, 0] * is_free, 0), atol=1e-6)
    np.testing.assert_allclose(wider[1], np.minimum(high + [0, 0.05, 0] * is_free, 1), atol=1e-6)


def test_the_bias_is_saved_reordered_and_projected(fit, study, tmp_path):
    assert np.abs(fit.bias).max() > 0
    fit.save(tmp_path / "out", plots=False)
    found = admix.load(tmp_path / "out").reordered([2, 0, 1]).interval()
    np.testing.assert_allclose(found, np.take(fit.interval(), [2, 0, 1], axis=2), atol=1e-6)
    np.testing.assert_array_equal(fit.project(study[0].subset(loci=np.arange(1500))).bias, fit.bias)
