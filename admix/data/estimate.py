"""What an engine finds at one K. Gibbs sampling and maximum likelihood give the same type."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from admix import __version__

IF_ADMIXED = "ancestry_if_admixed"
SAMPLE_DRAWS = "ancestry", IF_ADMIXED  # the draws that are (chains, draws, samples, clusters)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate:
    """The fields' names are those of the manual, and of result folders and checkpoints. A new one needs a default."""

    method: str  # "gibbs" or "ml"
    version: str = __version__  # of admix, when it made the estimate
    ancestry: np.ndarray  # (samples, clusters); nan for a sample without data
    frequencies: np.ndarray  # (alleles, clusters), in the order of `loci.alleles`; nan at a locus without data
    log_likelihood: float
    ln_prob_data: float | None = None  # None under maximum likelihood
    converged: bool
    supported: bool = True  # False above a scan's best K, where a run of automatic length is cut short
    sweeps: int  # per chain, burn-in included; iterations under maximum likelihood
    estimates: dict[str, np.ndarray] = field(default_factory=dict)  # "alpha", "drift", "weights": (clusters,)
    draws: dict[str, np.ndarray] = field(default_factory=dict)  # aligned, (chains, draws, ...); "ancestry" is one
    diagnostics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # they name no cluster by number, since a study renumbers them
    chains: dict[str, np.ndarray] = field(default_factory=dict)  # by chain or start: "ln_prob_data", "log_likelihood"
    modes: list[np.ndarray] = field(default_factory=list)  # the ancestry of less supported modes, aligned to the fit
    # What only some models give.
    admixed: np.ndarray | None = None  # (samples,): the probability of more than one source, under the sparse prior
    bias: np.ndarray | None = None  # (clusters, clusters), with `admixed`: the intervals also hold q - q @ bias
    inbreeding: np.ndarray | None = None  # (samples,): each one's F, if any sample's called for modelling it
    shared_drift: np.ndarray | None = None  # (clusters, clusters), which gives the `Tree` that they drifted down
    ancestral_frequencies: np.ndarray | None = None  # (alleles,), if correlated; nan where they were not fitted
    locations: list[str] | None = None
    location_priors: np.ndarray | None = None  # (locations, clusters): their alphas, or without admixture their weights
    # (samples, generations + 1, clusters): the probability of an ancestor from there, so many generations back.
    # Generation 0 of a sample's own cluster is its being no migrant. nan for a sample that is no reference.
    migrants: np.ndarray | None = None
    homes: np.ndarray | None = None  # (samples,), with `migrants`: a reference sample's own cluster, or -1
    # (samples, haplotypes, loci, clusters) float32: each origin's probability. Unphased, one haplotype is the mean.
    local_ancestry: np.ndarray | None = None
    local_loci: np.ndarray | None = None  # the indices of those loci, along the map
    local_pairs: np.ndarray | None = None  # (samples, loci, clusters, clusters): of both origins, if asked for

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """From fields by name. Unknown ones are passed over, and absent ones take their defaults."""
        # Release 0.1.0 recorded neither its method nor its version.
        record = {"method": "ml" if record.get("ln_prob_data") is None else "gibbs", "version": "0.1.0"} | record
        return cls(**{own.name: record[own.name] for own in fields(cls) if own.name in record})

    def record(self) -> dict[str, Any]:
        """The fields by name."""
        return {own.name: getattr(self, own.name) for own in fields(self)}
