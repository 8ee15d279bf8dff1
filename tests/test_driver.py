"""Run length, alignment, modes and diagnostics."""

import numpy as np
import pytest
from arviz_stats.base import array_stats

import admix
from admix.sampler.chain import Chain
from admix.sampler.convergence import bulk_ess, mean_ess, r_hat
from admix.sampler.driver import Driver
from admix.sampler.parts import Parts
from admix.sampler.shards.tokens import TokenShard
from admix.sampler.threads import Threads

CENTRE = np.repeat(np.eye(3) * 0.85 + 0.05, 4, axis=0)


class Wandering(Chain):
    """An autoregression around a centre, whose labels switch at every sweep. P's rows follow the clusters."""

    def __init__(self, seed, centre=CENTRE, height=0.0, memory=0.5, start=0.0, spread=0.01):
        rng, self.centre, self.height, self.memory = np.random.default_rng(seed), centre, height, memory
        super().__init__(
            rng, Parts([TokenShard(np.zeros(1, int), np.zeros(0, int), np.array([0, 3]))], 3, rng, Threads())
        )
        self.noise, self.ancestry, self.spread = np.full(centre.shape, start), centre.astype(np.float32), spread

    def sweep(self):
        shock = self.rng.normal(0, self.spread, self.noise.shape) * np.sqrt(1 - self.memory**2)
        self.noise, self.order = self.memory * self.noise + shock, self.rng.permutation(3)
        self.move_to((self.centre + self.noise)[:, self.order], [np.eye(3)[self.order]])

    def log_likelihood(self):
        return self.height + self.rng.normal(0, 2)

    def hyperparameters(self):
        return {"alpha": self.order + 1.0}


def test_labels_are_aligned_within_and_between_chains():
    posterior = Driver([Wandering(seed) for seed in range(3)], Threads(), 10, 2000).run()
    order = posterior.mean("alpha").astype(int) - 1
    assert sorted(order) == [0, 1, 2]
    np.testing.assert_allclose(posterior.mean("ancestry"), CENTRE[:, order], atol=0.002)
    np.testing.assert_array_equal(posterior.mean_frequencies()[0], np.eye(3)[order])
    assert posterior.draws("ancestry").shape == (3, 500, 12, 3)
    assert posterior.draws("ancestry").std(axis=(0, 1)) == pytest.approx(0.01, rel=0.1)
    assert posterior.ln_prob_data() == pytest.approx(-2, abs=0.2)


@pytest.mark.parametrize("burnin", [10, None])
def test_modes_are_never_averaged(burnin):
    lesser = np.roll(CENTRE, 2, axis=0)
    driver = Driver([Wandering(0, lesser, -20), Wandering(1), Wandering(2, lesser, -20)], Threads(), burnin, 200)
    posterior = driver.run()
    np.testing.assert_allclose(np.sort(posterior.mean("ancestry")), np.sort(CENTRE), atol=0.01)
    assert posterior.mean("log_likelihood") == pytest.approx(0, abs=1)
    assert (len(posterior.others), len(driver.abandoned)) == ((2, 0) if burnin else (0, 2))


def test_burn_in_outlasts_a_poor_start_and_length_follows_the_mixing():
    kept = []
    for memory in (0.5, 0.97):
        driver = Driver([Wandering(0, memory=memory, start=0.2)], Threads(), count=4)
        posterior = driver.run()
        assert posterior.converged
        assert abs(posterior.mean("ancestry").mean() - CENTRE.mean()) < 0.002
        kept.append(driver.kept)
    assert kept[1] > 5 * kept[0]


def test_a_wide_posterior_is_run_until_two_seeds_agree():
    one, other = (Driver([Wandering(seed, memory=0.8, spread=0.25)], Threads(), count=4).run() for seed in (0, 1))
    assert one.converged and one.diagnostics["monte_carlo_error"] <= 0.008
    assert one.diagnostics["posterior_deviation"] > 0.2 and other.converged
    assert np.std(np.sort(one.mean("ancestry")) - np.sort(other.mean("ancestry"))) < 0.02


def test_a_run_that_meets_the_cap_has_not_converged():
    driver = Driver([Wandering(0, memory=0.9999)], Threads(), count=4, max_sweeps=600)
    assert not driver.run().converged
    assert driver.burnt + driver.kept == 600


def test_a_run_passes_the_cap_while_convergence_is_within_reach():
    free = Driver([Wandering(0, memory=0.97)], Threads(), count=4)
    free.run()
    cap = (free.burnt + free.kept) * 3 // 4
    driver = Driver([Wandering(0, memory=0.97)], Threads(), count=4, max_sweeps=cap)
    assert driver.run().converged
    assert cap < driver.burnt + driver.kept <= 3 * cap


def test_diagnostics_agree_with_arviz():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(4, 1001, 6))
    for step in range(1, 1001):
        draws[:, step] += np.array([0.0, 0.7, 0.95, 0.5, 0.8, 0.0]) * draws[:, step - 1]
    draws[0, :, 1] += 1
    draws[:, :, 3], draws[:, :, 4] = draws[:, :, 3].round(), np.exp(draws[:, :, 4])  # ties, and a heavy tail
    draws[0, :, 5] *= 3  # only the folded R-hat sees this
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(r_hat(draws), array_stats.rhat(draws, method="rank", **axes), rtol=1e-6)
    np.testing.assert_allclose(bulk_ess(draws), array_stats.ess(draws, method="bulk", **axes), rtol=0.05)
    np.testing.assert_allclose(mean_ess(draws), array_stats.ess(draws, method="mean", **axes), rtol=0.05)
    assert r_hat(draws)[5] > 1.1
    assert (r_hat(np.ones((2, 9, 1))), bulk_ess(np.ones((2, 9, 1)))) == (1, np.inf)


@pytest.fixture(scope="module")
def simulation():
    return admix.simulate(120, 2400, 3, fst=0.15, seed=1)


@pytest.mark.parametrize("options", [{}, {"chains": 3, "burnin": 40, "sweeps": 20}, {"model": "no-admixture"}])
def test_threads_do_not_change_the_numbers(simulation, options):
    one, two = (admix.run(simulation.genotypes, 3, seed=5, threads=threads, **options) for threads in (1, 2))
    np.testing.assert_array_equal(one.draws["ancestry"], two.draws["ancestry"])
    np.testing.assert_array_equal(one.frequencies, two.frequencies)
    assert not np.array_equal(one.draws["log_likelihood"][0], one.draws["log_likelihood"][1])


def test_seeds_agree_and_intervals_cover(simulation):
    one, two = (admix.run(simulation.genotypes, 3, seed=seed) for seed in (1, 2))
    assert one.converged
    assert np.abs(one.ancestry - two.ancestry).max() < 0.03  # so the clusters are numbered alike
    truth = simulation.ancestry[:, (one.ancestry.T @ simulation.ancestry).argmax(axis=1)]
    low, high = one.interval()
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.9, abs=0.06)


def test_a_short_run_says_that_it_has_not_converged(simulation):
    fit = admix.run(simulation.genotypes, 3, seed=1, burnin=0, sweeps=3)
    assert not fit.converged
    assert any("did NOT converge" in note and "--burnin" in note for note in fit.notes)


def test_one_cluster_and_an_empty_one():
    calls = admix.simulate(60, 2000, 2, fst=0.2, sizes=[30, 30], seed=1).genotypes.to_array()
    single = admix.run(calls, 1, seed=1, frequencies="independent", filter=False)
    assert single.converged
    assert (single.ancestry == 1).all()
    varies = np.ptp(calls, axis=(0, 2)) > 0
    expected = ((calls == 0).sum(axis=(0, 2)) + 1) / 122
    np.testing.assert_allclose(single.frequencies[::2, 0][varies], expected[varies], atol=0.02)
    # Down a tree a spare cluster may also be the twin of another. Under a star it has nothing to hold.
    spare = admix.run(calls, 3, seed=1, model="no-admixture", weights="learned", drift="similar")
    assert any("empty" in note for note in spare.notes)


@pytest.mark.parametrize("method", ["gibbs", "ml"])
@pytest.mark.parametrize("model", ["admixture", "no-admixture"])
def test_supervised_runs_name_their_clusters_and_find_an_unsampled_source(method, model):
    genotypes = admix.simulate(60, 600, 3, fst=0.2, sizes=[20, 20, 20], seed=2).genotypes
    popmap = dict.fromkeys(genotypes.samples[:12], "north") | dict.fromkeys(genotypes.samples[20:32], "south")
    options = {"popmap": popmap, "supervised": True, "method": method, "model": model, "seed": 1}
    assert admix.run(genotypes, **options).clusters == ["north", "south"]
    fit = admix.run(genotypes, 3, **options)
    assert fit.clusters == ["north", "south", "unsampled 1"]
    assert fit.ancestry.argmax(axis=1).tolist() == [0] * 20 + [1] * 20 + [2] * 20
    np.testing.assert_allclose(fit.ancestry[:12, 0], 1, atol=1e-4)
    with pytest.raises(admix.AdmixError, match="2 reference groups"):
        admix.run(genotypes, 1, **options)
