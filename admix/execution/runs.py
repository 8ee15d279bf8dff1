"""Sets up a run: on which threads or workers, and with what checkpoint."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from admix.checks.quality import Quality
from admix.data.genotypes import Genotypes
from admix.errors import AdmixError, note
from admix.execution.checkpoint.folder import Checkpoint, checkpoint_of
from admix.execution.checkpoint.identity import digest_of
from admix.execution.dask.clients import SPREADS, connected
from admix.execution.pool import MAX_COPIES, Pool
from admix.inference.chains import CHAINS
from admix.inference.footprint import check_fit_memory
from admix.inference.job import Job, threads_for, with_seed, with_threads
from admix.inference.levels import Levels
from admix.inference.scanning import plan
from admix.prepare.dataset import prepare
from admix.prepare.selection import Role
from admix.sampler.shards.sets import ShardSet
from admix.sampler.threads import Threads
from admix.settings import Settings

_CALLS_TO_SHARD = 2e8  # with fewer, a pass over a worker's shards takes little longer than the messages about it


@contextmanager
def executing(
    settings: Settings,
    checkpoint: Checkpoint | str | os.PathLike[str] | bool = True,
    resume: bool = False,
    client: Any = None,
    spread: str = "auto",
) -> Iterator[Callable[[Genotypes, Sequence[int]], tuple[Job, list[int], Levels | None]]]:
    """Yield what makes the job and its `plan`, from the genotypes and any values of K.

    What can be refused without those is, here.
    """
    settings, kept = with_threads(settings), checkpoint_of(checkpoint)
    if spread not in SPREADS:
        raise AdmixError(f"spread must be {' or '.join(SPREADS)}, not {spread!r}")
    kept.check(resume)

    def local_threads(shard_set: ShardSet, settings: Settings) -> Threads:
        threads, cores = threads_for(shard_set, settings), settings.threads or 1
        if cores == 1 or settings.method == "ml" or shard_set.sizes.sum() > MAX_COPIES:
            return threads
        return stack.enter_context(closing(Pool(threads.count, cores, settings.chains or CHAINS)))

    def job_of(genotypes: Genotypes, ks: Sequence[int]) -> tuple[Job, list[int], Levels | None]:
        if cluster:
            is_one_task = len(ks) == 1 and settings.method == "ml"
            is_small = len(genotypes.samples) * len(genotypes.loci) < _CALLS_TO_SHARD and not is_one_task
            cluster.delegates = is_small if spread == "auto" else spread == "tasks"
        check_for = partial(check_fit_memory, genotypes, sharded=bool(cluster and not cluster.delegates))
        check = partial(check_for, ks or [1], settings)
        check(0)  # what is too large whatever the filters leave need not wait for them
        digest = digest_of(genotypes, settings)
        settled = with_seed(kept.recall(digest, ks, settings, resume))
        ks = ks or kept.recorded_ks
        data = prepare(genotypes, settled, check, kept.selection(genotypes, settled))
        if ks and max(ks) > len(data.genotypes.samples):
            raise AdmixError(
                f"K is {max(ks)}, but only {len(data.genotypes.samples):,} of the samples inform the clusters. "
                "Give a smaller K, or use more samples, as with --relatives keep"
            )
        kept.begin(digest, ks, settled, vars(data.selection))
        considered = ~np.isin(np.arange(len(genotypes.samples)), data.selection.rows(Role.LEFT_OUT))
        warnings = list(Quality(genotypes, data.tallies, considered).warnings())
        for warning in warnings:
            note(data.notes, warning)
        job = Job(data, settled, cluster or local_threads(data.shard_set, settled), kept, digest, warnings)
        planned, levels = plan(job, ks)
        if not ks:
            check_for(planned, settings, len(data.fitted) / len(genotypes.loci))
        return job, planned, levels

    with ExitStack() as stack:
        stack.callback(kept.release)
        stack.enter_context(threadpool_limits(1))  # BLAS's idle threads would spin on the cores that ours need
        cluster = None if client is None else stack.enter_context(connected(client, settings.threads or 1))
        yield job_of
        if kept is not checkpoint:
            kept.discard()
