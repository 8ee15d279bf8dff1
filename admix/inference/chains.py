"""Builds the chains that the settings ask for, each whole, and the driver that runs them."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from admix.models.admixture import AdmixtureChain, Move
from admix.models.chain import ObservationModel
from admix.models.inbreeding import Inbreeding, screen
from admix.models.linkage import Linkage
from admix.models.migrants import Migrants
from admix.models.mixture import MixtureChain
from admix.models.moves import ridge
from admix.models.moves.collapsed import CollapsedMove
from admix.models.moves.frequency import FrequencyMove
from admix.models.moves.marginal import MarginalMove
from admix.models.priors.ancestry import AncestryPrior, structure_prior, uniform_prior
from admix.models.priors.drift import Correlated, TreeDrift
from admix.models.priors.frequencies import FrequencyPrior, Independent
from admix.models.priors.locations import LocationPrior, LocationWeights
from admix.models.priors.sources import SourcePrior, usual_prior
from admix.models.priors.weights import WeightPrior
from admix.prepare.dataset import Dataset
from admix.progress import Update
from admix.runtime.memory import check_memory
from admix.sampler.chain import Chain
from admix.sampler.driver import Driver
from admix.sampler.parts import Parts
from admix.sampler.posterior import Judge
from admix.sampler.shards.base import CountShard
from admix.sampler.shards.planes import planes_of
from admix.sampler.shards.sets import ShardSet
from admix.sampler.shards.tokens import TokenShard
from admix.sampler.threads import Threads
from admix.settings import Settings

CHAINS = 4
_PLAIN_STRIDE = 5  # successive plain sweeps are nearly alike, and a record costs half a sweep
_RIDGE_STRIDE = 2  # the three moves together cost two plain sweeps
_RIDGE_PERIOD_WITH_MANY_ALLELES = 3  # there the move costs more, and taking it oftener mixes no faster
_COPIES_SWEPT = 2e10  # per chain; this sets the cap on an automatic run, within the bounds below
_CHEAP_COPIES = 4_000_000  # per chain; small data gets at least this much, which steadies Ln P(D)
_CAP_BOUNDS = 2_000, 5_000
# The collapsed pass takes samples one by one, on one machine, with a byte for each copy and another in each chain.
_MAX_COLLAPSED_SAMPLES, _MAX_COLLAPSED_COPIES, _MAX_INBRED_COPIES = 3_000, 200_000_000, 1_000_000_000
FEW_SAMPLES, _NEAR = 200, 2.5
_COLLAPSED_STRIDE, _COLLAPSED_UPDATES = 2, 1
_SHORT_CAP = 120  # for the one chain at a K that the data does not support

Start = tuple[np.ndarray, Sequence[np.ndarray]]  # Q, and P for each shard
Build = Callable[[np.random.Generator, Parts, np.ndarray], Chain]  # from a random stream, parts and Q


def build_driver(
    build: Build,
    shard_set: ShardSet,
    starts: Sequence[Start],
    settings: Settings,
    rng: np.random.Generator,
    threads: Threads,
    progress: Update,
    aligned: bool,
    is_short: bool = False,
    judge: Judge | None = None,
) -> Driver:
    """A chain for each start. Under an automatic burn-in these are the pilots."""
    copies, slowness = int(shard_set.sizes.sum()), _PLAIN_STRIDE if settings.moves == "plain" else 1
    chains = []
    for (ancestry, frequencies), stream in zip(starts, rng.spawn(len(starts)), strict=True):
        chains.append(build(stream, Parts(shard_set.shards, ancestry.shape[1], stream, threads), ancestry))
        chains[-1].move_to(ancestry, frequencies)
    return Driver(
        chains,
        threads,
        settings.burnin,
        settings.sweeps,
        count=settings.chains or (1 if is_short else CHAINS),
        min_kept=0 if is_short else min(_CHEAP_COPIES // copies, _CAP_BOUNDS[0]),
        max_sweeps=(_SHORT_CAP if is_short else int(np.clip(_COPIES_SWEPT / copies, *_CAP_BOUNDS))) * slowness,
        aligned=aligned,
        judge=judge,
        progress=progress,
    )


def inbreeding_at(shard_set: ShardSet, start: Start, settings: Settings) -> np.ndarray | None:
    """Each sample's first F, or None if it is held at 0."""
    if not settings.inbreeding or settings.model != "admixture" or settings.migrants:
        return None
    found = screen(shard_set.shards, *start) if shard_set.sizes.sum() < _MAX_INBRED_COPIES else None
    if found is None:
        return None
    needed = int(shard_set.sizes.sum()) * (2 + (settings.chains or CHAINS))
    check_memory(needed, "the input", "Try fewer loci or --chains, or --no-inbreeding", "modelling its inbreeding")
    return found if planes_of(shard_set.shards) else None


def build_chain(
    data: Dataset,
    settings: Settings,
    inbreeding: np.ndarray | None,
    rng: np.random.Generator,
    parts: Parts,
    ancestry: np.ndarray,
    collapse: bool = True,
) -> Chain:
    """Without `collapse`, the collapsed pass is taken only for inbreeding."""
    k, known, places = ancestry.shape[1], data.known, data.places if ancestry.shape[1] > 1 else None
    allowed = None if known is None else (known[:, None] < 0) | (known[:, None] == np.arange(k))
    frequency_prior, observations = _frequency_prior(settings, k), _observations(settings, known, k)
    if settings.model == "no-admixture":
        weights = WeightPrior.equal(k, 1.0 if settings.weights == "learned" else None)
        weights = weights if places is None else LocationWeights(places, k, settings.most_location_r)
        return MixtureChain(rng, parts, ancestry, weights, frequency_prior, allowed, observations)
    if places is None:
        free = int(np.count_nonzero(parts.sizes if known is None else parts.sizes[known < 0]))
        prior = _ancestry_prior(settings, len(ancestry), free, k, allowed)
    else:
        prior = LocationPrior(places, k, allowed, settings.most_location_r, settings.most_alpha)
    chain = partial(AdmixtureChain, rng, parts, ancestry, prior, frequency_prior)
    if inbreeding is not None or (collapse and isinstance(prior, SourcePrior) and _may_collapse(parts, settings)):
        observations = observations if inbreeding is None else Inbreeding(inbreeding)
        return chain((), observations, _COLLAPSED_STRIDE, _COLLAPSED_UPDATES, CollapsedMove())
    if settings.moves == "plain":
        needed = [MarginalMove()] * isinstance(prior, SourcePrior)
        return chain(needed, observations, _PLAIN_STRIDE)
    moves = _moves(parts, k)
    if k > ridge.MAX_CLUSTERS:  # the marginal move, and the prior on P, then each cost more than the origins
        return chain(moves, observations, _RIDGE_STRIDE)
    return chain(moves, observations, _RIDGE_STRIDE if len(moves) > 1 else 1, prior_updates=2)


def gains_by_collapsing(shard_set: ShardSet, start: Start) -> bool:
    """Whether the samples are few, or two clusters differ by little more than the noise of sampling them.

    Otherwise P holds no sample in place, and the ridge move does more good.
    """
    ancestry, frequencies = start
    if len(ancestry) <= FEW_SAMPLES:
        return True
    if ancestry.shape[1] > ridge.MAX_CLUSTERS:  # its cost grows fast with K
        return False
    loci = sum(len(shard.offsets) - 1 for shard in shard_set.shards)
    variance = sum(float(shard.pooled_frequencies @ (1 - shard.pooled_frequencies)) for shard in shard_set.shards)
    noise = variance * loci / (shard_set.sizes @ ancestry**2 + 1)
    products = sum(own.astype(float) @ own.T for own in frequencies) + np.zeros(1)
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    return bool(np.triu(distances < _NEAR * (noise + noise[:, None]), 1).any())


def _may_collapse(parts: Parts, settings: Settings) -> bool:
    is_small = len(parts.sizes) <= _MAX_COLLAPSED_SAMPLES and parts.sizes.sum() < _MAX_COLLAPSED_COPIES
    return is_small and settings.moves != "plain" and not settings.migrants and planes_of(parts.shards) is not None


def _moves(parts: Parts, k: int) -> list[Move]:
    if k == 1 or k > ridge.MAX_CLUSTERS or not all(isinstance(shard, CountShard) for shard in parts.shards):
        return [MarginalMove()] if k > 1 else []
    listed = sum(int(shard.totals.sum()) for shard in parts.shards if isinstance(shard, TokenShard))
    period = _RIDGE_PERIOD_WITH_MANY_ALLELES if 2 * listed > parts.sizes.sum() else 1
    return [FrequencyMove(), ridge.RidgeMove(period), MarginalMove()]


def _observations(settings: Settings, known: np.ndarray | None, k: int) -> ObservationModel:
    if settings.migrants and known is not None:
        return Migrants(known, k, settings.generations, settings.migration_prior)
    return Linkage(settings.log10_r) if settings.model == "linkage" else ObservationModel()


def _frequency_prior(settings: Settings, k: int) -> FrequencyPrior:
    is_tree = settings.frequencies == "correlated" and settings.drift == "tree"
    lambda_ = settings.lambda_ or ("shared" if is_tree else 1.0)
    given = None if isinstance(lambda_, str) else lambda_
    if settings.frequencies == "independent" or (is_tree and k == 1):  # one cluster is its own root
        return Independent(given) if given else Independent(np.ones(k), inferred=str(lambda_))
    return (TreeDrift if is_tree else Correlated)(k, given, *settings.drift_prior, settings.drift)


def _ancestry_prior(settings: Settings, rows: int, free: int, k: int, allowed: np.ndarray | None) -> AncestryPrior:
    """Without `free` samples, nothing depends on alpha."""
    if not isinstance(settings.alpha, str) or not free:
        return AncestryPrior(np.full(k, 1.0 if isinstance(settings.alpha, str) else settings.alpha), None, allowed)
    is_sparse = settings.alpha == "sparse" and k > 1
    start = min(1.2 if is_sparse else 1.0, settings.most_alpha / 2)
    usual = (usual_prior if is_sparse else uniform_prior)(settings.most_alpha)
    log_prior = partial(_gamma, *settings.alpha_gamma) if settings.alpha_gamma else usual
    if is_sparse:
        return SourcePrior(rows, k, allowed, log_prior, start)
    if settings.alpha == "shared":
        log_prior = structure_prior(free, k, log_prior)
    return AncestryPrior(np.full(k, start), settings.alpha.removesuffix("-uniform"), allowed, log_prior)


def _gamma(shape: float, scale: float, alpha: float) -> float:
    return (shape - 1) * math.log(alpha) - alpha / scale
