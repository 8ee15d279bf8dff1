"""A fit at each K: in full where the data supports it. Cross-validation gives a second opinion."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from admix.data.result import Result
from admix.inference.chains import FEW_SAMPLES
from admix.inference.cross_validation import CrossValidation
from admix.inference.fitting import fit_at
from admix.inference.job import Job
from admix.inference.levels import Levels, find_levels
from admix.inference.migrants import fit_migrants
from admix.progress import Update, progress_bar
from admix.sampler.shards.sets import ShardSet
from admix.sampler.threads import Threads
from admix.settings import MAX_AUTOMATIC_K


def plan(job: Job, ks: Sequence[int]) -> tuple[list[int], Levels | None]:
    """The values of K, and the levels if there is a choice. Without `ks`, they go one past the last level."""
    if len(ks) == 1:
        return list(ks), None
    lowest = max(1, len(job.data.references))
    levels = find_levels(job.covariance, max(ks, default=max(lowest, MAX_AUTOMATIC_K)) + 1)
    return list(ks) or automatic_ks(levels, lowest), levels


def automatic_ks(levels: Levels, lowest: int = 1) -> list[int]:
    highest = min(max(levels.k, lowest) + 1, MAX_AUTOMATIC_K, len(levels.samples))
    return list(range(lowest, max(lowest, highest) + 1))


def fit_each_k(
    job: Job, ks: Sequence[int], levels: Levels | None, progress: bool | None
) -> tuple[list[Result], dict[int, np.ndarray] | None]:
    """The fits, and their cross-validation if there are several."""
    best, errors = levels.best_among(ks) if levels else max(ks), None
    ks = sorted(ks, key=lambda k: (k > best, -k))  # the longest first, so that the threads end together

    def fit(k: int, report: Update) -> Result:
        return (fit_migrants if job.settings.migrants else fit_at)(job, k, report, k <= best)

    if len(ks) > 1:
        with progress_bar("Cross-validating", progress) as update:
            errors = _cross_validate(job, ks, update)
    with progress_bar("Fitting" if len(ks) > 1 else f"K={ks[0]}", progress) as update:
        # A short run has one chain, and the collapsed pass gives a chain one thread.
        narrow = sum(k > best for k in ks) * (len(job.data.shard_set.sizes) <= FEW_SAMPLES)
        return _each_k(fit, ks, job.data.shard_set, job.threads, update, narrow), errors


def _cross_validate(job: Job, ks: Sequence[int], progress: Update) -> dict[int, np.ndarray]:
    """Each K's held-out deviance per call, by block, from one rough start of maximum likelihood whatever the method."""
    data = job.data
    held = CrossValidation(data.genotypes.calls, data.genotypes.loci.offsets, data.fitted, job.stream(0))
    training = held.training()

    def score(k: int, report: Update) -> np.ndarray:
        stage, rng = f"fold1-K{k}", job.stream(k, 1)
        optima = job.search(stage, training, k, rng, starts=1, known=data.known, rough=True, progress=report)
        return held.errors(training, optima[0], job.threads)

    return dict(sorted(zip(ks, _each_k(score, ks, data.shard_set, job.threads, progress), strict=True)))


def _each_k[T](
    task: Callable[[int, Update], T],
    ks: Sequence[int],
    shard_set: ShardSet,
    threads: Threads,
    progress: Update,
    narrow: int = 0,
) -> list[T]:
    """Side by side, or one after another with the threads on their shards. The numbers are the same.

    The last `narrow` cannot share out their shards.
    """
    done = dict.fromkeys(ks, 0.0)

    def report(k: int, part: float, whole: float | None) -> None:
        done[k] = k * min(part / whole, 1) if whole else 0
        progress(sum(done.values()), sum(ks))

    def work(k: int) -> T:
        result = task(k, partial(report, k))
        report(k, 1, 1)
        return result

    crew = threads.for_fits(len(ks), len(shard_set.shards))
    wide = len(ks) - narrow * (crew.count == 1)
    return [*crew.map(work, ks[:wide]), *threads.map(work, ks[wide:])]
