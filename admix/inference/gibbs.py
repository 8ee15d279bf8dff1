"""The engine of Gibbs sampling: from the likelihood's optima, through the chains, to the posterior's summaries."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from admix.data.estimate import IF_ADMIXED, Estimate
from admix.errors import log, note
from admix.inference.bias import ancestry_bias
from admix.inference.chains import CHAINS, build_chain, build_driver, gains_by_collapsing, inbreeding_at
from admix.inference.details import by_sample, with_details
from admix.inference.job import Job
from admix.inference.ml import all_frequencies, cluster_order
from admix.inference.starts import carry, choose_starts, climbed_shards
from admix.prepare.dataset import Dataset
from admix.prepare.origins import first_groups
from admix.progress import Update
from admix.sampler.alignment import match, same_mode
from admix.sampler.driver import Driver
from admix.sampler.posterior import Posterior
from admix.sampler.shards.base import all_terms
from admix.sampler.threads import Threads
from admix.settings import Settings

_FEW_STARTS, _COSTLY_SEARCH = 3, 1e9  # copies times terms of the curvature
_USUAL_SWEEPS = 500
_SECONDS_PER_COPY_AND_CLUSTER = 1.3e-10
_LONG_SECONDS = 300


def sample_posterior(job: Job, k: int, progress: Update, supported: bool = True) -> Estimate:
    data, settings, rng = job.data, job.settings, job.stream(k)
    is_short = not supported and settings.burnin is None and settings.sweeps is None
    if not is_short:
        _announce_long_run(data, k, settings, job.threads)
    climbed = climbed_shards(data, settings)
    known = first_groups(data.genotypes, k) if settings.start_at_groups and data.known is None else data.known
    count = 1 if is_short else _FEW_STARTS if climbed.sizes.sum() * all_terms(k) > _COSTLY_SEARCH else None
    optima = job.search(f"K{k}.optima", climbed, k, rng, starts=count, known=known, rough=True)
    starts, sizes = choose_starts(job, climbed, optima, known, rng)
    starts, aligned = (
        [carry(start, climbed, data) for start in starts],
        len(data.references) + 1 < k or not data.references,
    )
    inbreeding = inbreeding_at(data.modelled, starts[0], settings)
    build = partial(build_chain, data, settings, inbreeding, collapse=gains_by_collapsing(data.modelled, starts[0]))
    driver = build_driver(
        build, data.modelled, starts, settings, rng, job.threads, progress, aligned, is_short, job.best_mode
    )
    posterior = driver.run(job.stages.track(f"K{k}.chains", driver))
    posterior.reorder(cluster_order(data, posterior.mean("ancestry")))
    estimate = _summarise(job, driver, posterior, sizes, supported)
    if estimate.admixed is not None and supported:
        estimate = replace(estimate, bias=ancestry_bias(job.covariance, estimate.ancestry, estimate.admixed))
    return with_details(estimate, job, posterior)


def _summarise(job: Job, driver: Driver, posterior: Posterior, sizes: list[int], supported: bool) -> Estimate:
    """`sizes` are the starts that each of the first chains stood for."""
    ancestry, best, notes = posterior.mean("ancestry"), posterior.best, list[str]()
    k, modes = ancestry.shape[1], [ancestry]
    variance = 2 * best.variance()[:, posterior.orders[best]]
    for other in [trace.mean("ancestry") for trace in posterior.others] + driver.abandoned:
        other = other[:, match(ancestry, other)]
        if not any(same_mode(mode, other, variance) for mode in modes):
            modes.append(other)
    reached = driver.reached or [trace in posterior.orders for trace in driver.traces]
    starts = {"starts": sum(sizes), "starts_in_mode": sum(compress(sizes, reached))}
    if supported and len(modes) > 1:
        note(
            notes,
            f"At K={k} chains found {len(modes)} modes. The best supported is reported, which"
            f" {starts['starts_in_mode']} of {starts['starts']} starts led to, and the rest are kept.",
        )
    if supported and not posterior.converged:
        note(notes, _advice(driver, posterior, job.settings, k))
    ancestry = ancestry / ancestry.sum(axis=1, keepdims=True)
    return Estimate(
        method="gibbs",
        ancestry=ancestry,
        frequencies=all_frequencies(job.data, ancestry, posterior.mean_frequencies(), job.threads),
        log_likelihood=float(posterior.mean("log_likelihood")),
        ln_prob_data=posterior.ln_prob_data(),
        converged=posterior.converged,
        sweeps=driver.burnt + driver.kept,
        estimates={name: posterior.mean(name) for name in best.chain.hyperparameters() if name != IF_ADMIXED},
        draws={name: posterior.draws(name) for name in best.draws},
        diagnostics=posterior.diagnostics | {"burnin": driver.burnt} | starts,
        notes=notes,
        chains={
            "ln_prob_data": np.array([Posterior([trace]).ln_prob_data() for trace in driver.traces]),
            "log_likelihood": np.array([trace.mean("log_likelihood") for trace in driver.traces]),
        },
        modes=modes[1:],
        **by_sample(posterior),
    )


def _announce_long_run(data: Dataset, k: int, settings: Settings, threads: Threads) -> None:
    sweeps = (settings.chains or CHAINS) * ((settings.burnin or 0) + (settings.sweeps or _USUAL_SWEEPS))
    seconds = sweeps * data.shard_set.sizes.sum() * (k + 2) * _SECONDS_PER_COPY_AND_CLUSTER / threads.count
    if seconds > _LONG_SECONDS:
        length = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"
        log.warning("K=%d will take roughly %s. --method ml gives a point estimate many times sooner.", k, length)


def _advice(driver: Driver, posterior: Posterior, settings: Settings, k: int) -> str:
    found, longer = posterior.diagnostics, 5 * max(driver.burnt + driver.kept, 200)
    evidence = f"R-hat {found['r_hat']:.2f}, {found['effective_draws']:.0f} effective draws"
    evidence += f", Monte Carlo error {found['monte_carlo_error']:.3f}"
    if np.isnan(found["r_hat"]):
        evidence = "too few draws to tell"
    if settings.sweeps is not None:
        remedy = "Give it more sweeps. Without --burnin and --sweeps, `admix run` goes on until it does."
    else:
        remedy = f"That is the cap. Try a smaller K, or a longer run: --burnin {longer // 4} --sweeps {longer}."
    return f"K={k} did NOT converge in {driver.burnt + driver.kept:,} sweeps per chain ({evidence}). {remedy}"
