"""Whole runs under the default settings, on populations that drifted generation by generation."""

from itertools import count

import numpy as np
import pytest
from same import assert_same

import admix
from admix.data.trees import Tree
from admix.inference import chains, job
from admix.inference.covariance import Covariance
from admix.sampler.threads import Threads

GROUPS = np.repeat(range(3), 25)


def drifted(rng, frequencies, generations):
    for _ in range(generations):
        frequencies = rng.binomial(1000, frequencies) / 1000
    return frequencies


@pytest.fixture(scope="module")
def calls():
    """The first two populations are near each other, at an F of 0.04, and the third is far."""
    rng = np.random.default_rng(1)
    root = rng.uniform(0.05, 0.95, 1500)
    near, far = drifted(rng, root, 150), drifted(rng, root, 150)
    frequencies = np.array([drifted(rng, near, 40), drifted(rng, near, 40), far])
    return (rng.random((len(GROUPS), len(root), 2)) < frequencies[GROUPS, :, None]).astype(int)


def with_pseudo_haploids(calls):
    calls = calls.copy()
    calls[::5, :, 1] = calls[::5, :, 0]
    return calls


def clusters_of_groups(fit):
    means = fit.ancestry.reshape(3, -1, 3).mean(axis=1)
    clusters = means.argmax(axis=1)
    assert sorted(clusters) == [0, 1, 2] and means.max(axis=1).min() > 0.9
    return clusters


def test_two_near_populations_are_told_apart_beside_a_far_one(calls):
    fit = admix.run(admix.read(calls), 3, seed=1, threads=1)
    clusters = clusters_of_groups(fit)
    assert fit.converged and fit.inbreeding is None and fit.admixed.mean() < 0.1
    parents = Tree.from_shared_drift(fit.shared_drift).parents[clusters]
    assert parents[0] == parents[1] != parents[2]
    assert fit.estimates["drift"][clusters[:2]] == pytest.approx(0.04, rel=0.25)


def test_pseudo_haploid_samples_are_found_inbred_and_stay_in_their_populations(calls):
    fit = admix.run(admix.read(with_pseudo_haploids(calls)), 3, seed=1, threads=1)
    clusters_of_groups(fit)
    assert fit.inbreeding[::5].min() > 0.98 and np.delete(fit.inbreeding, np.s_[::5]).max() < 0.1


def test_inbreeding_that_memory_cannot_hold_is_refused(calls, monkeypatch):
    inbred, options = admix.read(with_pseudo_haploids(calls)), {"seed": 1, "burnin": 1, "sweeps": 1}
    check = chains.check_memory
    monkeypatch.setattr(chains, "check_memory", lambda needed, *words: check(needed * 10**9, *words))
    with pytest.raises(admix.AdmixError, match=r"modelling its inbreeding needs about .* --no-inbreeding"):
        admix.run(inbred, 3, **options)
    assert admix.run(inbred, 3, inbreeding=False, **options).inbreeding is None


@pytest.fixture(params=["collapsed", "inbred", "many samples"])
def genotypes(request, calls, monkeypatch):
    """Small data for each kind of default chain, with SNPs and loci of three alleles."""
    calls = calls[::2, :400].copy()
    calls[::3, :30] *= 2
    if request.param == "many samples":
        monkeypatch.setattr(chains, "_MAX_COLLAPSED_SAMPLES", 10)
    return admix.read(with_pseudo_haploids(calls) if request.param == "inbred" else calls)


def test_a_broken_run_resumes_to_the_same_bits(genotypes, tmp_path, monkeypatch):
    options, save, saves = {"seed": 1, "threads": 1, "burnin": 60, "sweeps": 40}, admix.Checkpoint._save, count(1)

    def saving(*args):
        saved = save(*args)
        if next(saves) % 3 == 0:
            raise KeyboardInterrupt
        return saved

    monkeypatch.setattr(admix.Checkpoint, "_save", saving)
    among_chains = 0
    for breaks in range(100):
        try:
            found = admix.run(
                genotypes, 3, checkpoint=admix.Checkpoint(tmp_path, every=0), resume=breaks > 0, **options
            )
            break
        except KeyboardInterrupt:
            among_chains += (tmp_path / "K3.chains.stage").exists()
    assert among_chains > 1
    assert_same(found, admix.run(genotypes, 3, checkpoint=False, **options))


def test_one_thread_and_two_give_the_same_bits(genotypes, monkeypatch):
    counts = []
    monkeypatch.setattr(job, "_MIN_COPIES_FOR_THREADS", 0)
    monkeypatch.setattr(job, "Threads", lambda count: counts.append(count) or Threads(count))
    assert_same(*(admix.run(genotypes, 3, seed=1, burnin=60, sweeps=40, threads=threads) for threads in (1, 2)))
    assert set(counts) == {1, 2}


def test_modes_are_not_rewarded_for_fitting_noise(calls):
    genotypes, rng, pure = admix.read(calls), np.random.default_rng(2), np.eye(3)[GROUPS]
    covariance = Covariance(genotypes, np.flatnonzero(np.ptp(calls, axis=(0, 2))))

    def best(*modes):
        return covariance.best_mode(list(modes), [np.count_nonzero(mode, axis=1) for mode in modes])

    # The second population as a blend of the first and of a cluster without members, each sample as its noise has it.
    blend, scores = pure.copy(), covariance.axes(2)[:, 1]
    blend[25:50, 1] = 0.5 * (scores[25:50] - scores[:25].mean()) / (scores[25:50].mean() - scores[:25].mean())
    blend[25:50, 0] = 1 - blend[25:50, 1]
    assert covariance.explained(blend) > covariance.explained(pure) and best(blend, pure) == 1
    # The near populations as one, and the far one split at random or left whole.
    split, whole = (np.eye(3)[np.r_[np.zeros(50, int), rng.integers(1, end, 25)]] for end in (3, 2))
    assert best(split, whole, pure) == 2 and best(split, whole) == 1
    # At K=2 either split is real, and so the likelihood's choice stands.
    first, far = (np.eye(2)[np.isin(GROUPS, group).astype(int)] for group in (0, 2))
    assert covariance.explained(far) > covariance.explained(first) and best(first, far) == 0
