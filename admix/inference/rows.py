"""From the samples that informed the clusters to a row for every input sample."""

from copy import copy
from typing import Any

import numpy as np

from admix.data.estimate import SAMPLE_DRAWS, Estimate
from admix.data.result import Result
from admix.errors import note
from admix.inference.details import with_details
from admix.inference.held import maximise_held, sample_held
from admix.inference.job import Job
from admix.inference.shrinkage import carried
from admix.prepare.dataset import Dataset
from admix.prepare.selection import Role
from admix.sampler.posterior import Posterior
from admix.sampler.threads import Threads
from admix.sampler.trace import capacity_for

# Every other array of an estimate has the samples on its first axis.
_NOT_BY_SAMPLE = {"frequencies", "ancestral_frequencies", "location_priors", "local_loci", "shared_drift", "bias"}
_RELATEDNESS = {Role.RELATIVE: 0.5}


def with_all_rows(fit: Result, job: Job) -> dict[str, Any]:
    """The fields that have a row for each sample, in the input's order. `fit` has the informing samples alone."""
    selection = job.data.selection
    if selection.originals is None:
        return {}
    parts: list[Estimate] = [fit, *(_follow(fit, job, data, role) for role, data in job.data.followers.items())]
    rows = np.concatenate([selection.rows(role) for role in (Role.INFORMS, *job.data.followers)])
    places = np.full(len(selection.originals), len(rows))  # a last, blank row stands for those that were left out
    places[rows] = np.arange(len(rows))

    def joined(arrays: list[np.ndarray | None], axis: int = 0) -> np.ndarray:
        first = arrays[0]
        assert first is not None and first.shape[axis] == len(fit.samples)
        sizes, blank = [*(len(part.ancestry) for part in parts), 1], np.nan if first.dtype.kind == "f" else -1
        whole = [
            np.full((*first.shape[:axis], size, *first.shape[axis + 1 :]), blank, first.dtype) if own is None else own
            for own, size in zip([*arrays, None], sizes, strict=True)
        ]
        return np.concatenate(whole, axis, dtype=first.dtype).take(places[selection.originals], axis)

    fields: dict[str, Any] = {
        name: joined([getattr(part, name) for part in parts])
        for name in Estimate.__dataclass_fields__.keys() - _NOT_BY_SAMPLE
        if isinstance(getattr(fit, name), np.ndarray)
    }
    fields["modes"] = [
        joined([mode, *(carried(fit, mode[None], 0, part.ancestry) for part in parts[1:])]) for mode in fit.modes
    ]
    if "ancestry" in fit.draws:
        step = max(1, fit.draws["ancestry"].shape[1] // capacity_for(len(places) * fit.k))  # where most were left out
        kept = fields["draws"] = {name: draws[:, ::step] for name, draws in fit.draws.items()}
        for name in filter(kept.__contains__, SAMPLE_DRAWS):
            others = (_resampled(part.draws.get(name, part.draws["ancestry"]), kept[name]) for part in parts[1:])
            kept[name] = joined([kept[name], *others], 2)
    if fit.converged and not all(part.converged for part in parts):
        note(fit.notes, f"At K={fit.k} the samples that did not inform the clusters did NOT converge.")
    return fields


def _follow(fit: Result, job: Job, data: Dataset, role: Role) -> Estimate:
    """Under the fit's own model. It is quick, so it runs on this machine and keeps no stages."""
    has_references = data.known is not None and bool((data.known >= 0).any())
    settings = copy(job.settings)
    settings.migrants &= has_references
    shard_set = data.modelled if fit.method == "ml" else data.shard_set
    found = maximise_held(fit, shard_set, settings, data.known, _RELATEDNESS.get(role, 0))
    if fit.method == "gibbs":
        settings.frequencies = "independent"  # there are no ancestral frequencies to average
        settings.local_ancestry = "none" if fit.local_ancestry is None else settings.local_ancestry

        def finish(estimate: Estimate, posterior: Posterior) -> Estimate:
            return with_details(estimate, Job(data, settings, Threads(1)), posterior)

        start = found.ancestry
        found = sample_held(
            fit, data.modelled, start, settings, lambda *_: None, data.known, data.places, finish, is_new=False
        )
    found.ancestry[data.shard_set.sizes == 0] = np.nan
    return found


def _resampled(draws: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Evenly spaced draws, as many and in as many chains as the others."""
    count, flat = like.shape[0] * like.shape[1], draws.reshape(-1, *draws.shape[2:])
    return flat[np.arange(count) * len(flat) // count].reshape(*like.shape[:2], *draws.shape[2:])
