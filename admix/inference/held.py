"""Ancestry with the clusters held: of new samples, and of those that did not inform the clusters."""

from collections.abc import Callable
from functools import partial

import numpy as np

from admix.data.estimate import IF_ADMIXED, SAMPLE_DRAWS, Estimate
from admix.data.result import Result
from admix.inference.chains import build_driver, inbreeding_at
from admix.inference.details import by_sample
from admix.inference.job import threads_for
from admix.inference.shrinkage import shrunk_frequencies, with_error_of_frequencies
from admix.models.admixture import AdmixtureChain
from admix.models.chain import ObservationModel
from admix.models.inbreeding import Inbreeding
from admix.models.linkage import Linkage
from admix.models.migrants import Migrants
from admix.models.mixture import MixtureChain
from admix.models.moves.collapsed import CollapsedMove
from admix.models.moves.marginal import MarginalMove
from admix.models.priors.ancestry import AncestryPrior
from admix.models.priors.frequencies import Known
from admix.models.priors.sources import SourcePrior
from admix.models.priors.weights import WeightPrior
from admix.optimize import Optimum
from admix.optimize.conditional import optimum_given
from admix.optimize.quadratic import FLOOR
from admix.progress import Update
from admix.sampler.chain import Chain
from admix.sampler.kernels.blocks import normalised
from admix.sampler.parts import Parts
from admix.sampler.posterior import Posterior
from admix.sampler.shards.sets import ShardSet
from admix.settings import Settings


def maximise_held(
    fit: Result, shard_set: ShardSet, settings: Settings, known: np.ndarray | None = None, relatedness: float = 0
) -> Estimate:
    """`known` is each sample's cluster or -1. `relatedness` is theirs to samples that informed the clusters."""
    frequencies = _gathered(shard_set, shrunk_frequencies(fit, relatedness) if fit.method == "ml" else fit.frequencies)
    if settings.model == "no-admixture":
        scores = sum(shard.row_sums(np.log(part)) for shard, part in zip(shard_set.shards, frequencies, strict=True))
        probabilities, by_sample = normalised(scores + np.log(_weights(fit)))
        best = Optimum(probabilities, frequencies, float(by_sample.sum()), converged=True, iterations=1)
    else:
        best = optimum_given(shard_set, frequencies, threads_for(shard_set, settings))
    if known is not None:
        best.ancestry[known >= 0] = np.eye(fit.k)[known[known >= 0]]
    return Estimate(
        method="ml",
        ancestry=best.ancestry,
        frequencies=fit.frequencies,
        log_likelihood=best.log_likelihood,
        converged=best.converged,
        sweeps=best.iterations,
    )


def sample_held(
    fit: Result,
    shard_set: ShardSet,
    start: np.ndarray,
    settings: Settings,
    progress: Update,
    known: np.ndarray | None = None,
    places: np.ndarray | None = None,
    finish: Callable[[Estimate, Posterior], Estimate] = lambda estimate, posterior: estimate,
    is_new: bool = True,
) -> Estimate:
    """`places` gives each sample's among the fit's locations, or -1. `finish` may add what only some models give.

    New samples are as likely admixed as not, whatever the fit's own were.
    """
    rng, threads = np.random.default_rng([settings.seed or 0, fit.k]), threads_for(shard_set, settings)
    starts = [(0.98 * start + 0.02 / fit.k, _gathered(shard_set, fit.frequencies))]  # Gibbs sticks on the edges
    starts *= 1 if settings.burnin is None else settings.chains or len(fit.draws["ancestry"])
    share = 0.5 if is_new else float(fit.estimates.get("admixed_share", 0.5))
    build = partial(_held_chain, fit, settings, known, places, share, inbreeding_at(shard_set, starts[0], settings))
    driver = build_driver(build, shard_set, starts, settings, rng, threads, progress, aligned=False)
    posterior = driver.run()
    ancestry, free = posterior.mean("ancestry"), slice(None) if known is None else known < 0
    draws = {name: posterior.draws(name) for name in SAMPLE_DRAWS if name in posterior.best.draws}
    for own in draws.values() if settings.model != "no-admixture" else ():
        own[:, :, free] = with_error_of_frequencies(fit, own[:, :, free])
    estimate = Estimate(
        method="gibbs",
        ancestry=ancestry / ancestry.sum(axis=1, keepdims=True),
        frequencies=fit.frequencies,
        log_likelihood=float(posterior.mean("log_likelihood")),
        ln_prob_data=posterior.ln_prob_data(),
        converged=posterior.converged,
        sweeps=driver.burnt + driver.kept,
        draws=draws | {"log_likelihood": posterior.draws("log_likelihood")},
        diagnostics=posterior.diagnostics,
        bias=fit.bias,
        **by_sample(posterior),
    )
    return finish(estimate, posterior)


def _held_chain(
    fit: Result,
    settings: Settings,
    known: np.ndarray | None,
    places: np.ndarray | None,
    admixed_share: float,
    inbreeding: np.ndarray | None,
    rng: np.random.Generator,
    parts: Parts,
    ancestry: np.ndarray,
) -> Chain:
    """All that the samples have in common is held at the fit's estimate, so that none depends on another."""
    allowed = None if known is None else (known[:, None] < 0) | (known[:, None] == np.arange(fit.k))
    shared = _weights(fit) if settings.model == "no-admixture" else _alpha(fit)
    if places is not None and fit.location_priors is not None:
        shared = np.vstack([np.maximum(fit.location_priors, 1e-6), shared])[places]
    observations = ObservationModel()
    if settings.migrants and known is not None:
        observations = Migrants(known, fit.k, settings.generations, settings.migration_prior)
    elif settings.model == "linkage":
        observations = Linkage((float(np.log10(fit.estimates["linkage_r"])),) * 2)
    if settings.model == "no-admixture":
        return MixtureChain(rng, parts, ancestry, WeightPrior(shared), Known(), allowed, observations)
    prior = AncestryPrior(shared, None, allowed)
    if IF_ADMIXED in fit.draws and places is None:
        prior = SourcePrior(
            len(ancestry), fit.k, allowed, None, float(fit.estimates.get("alpha", [1])[0]), admixed_share
        )
    if inbreeding is not None:
        return AdmixtureChain(
            rng, parts, ancestry, prior, Known(), (), Inbreeding(inbreeding), collapsed=CollapsedMove()
        )
    return AdmixtureChain(rng, parts, ancestry, prior, Known(), [MarginalMove()] * (fit.k > 1), observations)


def _gathered(shard_set: ShardSet, frequencies: np.ndarray) -> list[np.ndarray]:
    return shard_set.gather(np.maximum(np.nan_to_num(frequencies), FLOOR**2))


def _weights(fit: Result) -> np.ndarray:
    return fit.estimates.get("weights", np.full(fit.k, 1 / fit.k))


def _alpha(fit: Result) -> np.ndarray:
    """Reference samples say nothing of alpha."""
    given = fit.settings.get("alpha")
    if isinstance(given, int | float):
        return np.full(fit.k, float(given))
    return np.broadcast_to(1 / fit.k if fit.named else fit.estimates.get("alpha", 1 / fit.k), fit.k)
