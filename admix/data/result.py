"""One model at one K: an engine's estimate, with the names of what it is about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from admix.data.estimate import SAMPLE_DRAWS, Estimate
from admix.data.labels import numbered
from admix.data.loci import Loci
from admix.data.sheet import Sheet, places_of
from admix.data.trees import Tree
from admix.errors import AdmixError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Estimate):
    """Rows follow the input: every sample and every locus has its place, used or not."""

    samples: list[str]
    groups: list[str | None] | None
    loci: Loci
    used: np.ndarray  # (loci,) bool: the loci that passed the filters
    clusters: list[str]  # their names: "1", "2", ... or the reference groups
    seed: int
    settings: dict[str, Any]  # the options of the run, as JSON values
    source: str = ""  # the name of the input file, without its folder
    input_digest: str = ""  # SHA-256 of the calls, names and groups that were fitted
    # Why each sample did not inform the clusters, or "" if it did. None if all did.
    reasons: list[str] | None = None
    copies: np.ndarray | None = None  # (loci,): those called in the samples that informed the clusters
    screened: np.ndarray | None = None  # (loci,) bool: those among which kin were sought; None for those used
    sheet: Sheet | None = None  # the popmap's titled columns
    quality: dict[str, np.ndarray] = field(default_factory=dict)  # (samples,): missing, heterozygosity, inbreeding
    data_warnings: list[str] = field(default_factory=list)  # those of the notes that are about poor samples and loci

    @property
    def k(self) -> int:
        return len(self.clusters)

    @property
    def named(self) -> bool:
        """Whether clusters have names of their own, as in a supervised fit, and not just numbers."""
        return bool(self.settings.get("supervised")) or self.clusters != numbered("", self.k)

    @property
    def has_data(self) -> np.ndarray:
        """(samples,) bool: the samples that have an estimate."""
        return ~np.isnan(self.ancestry[:, 0])

    @property
    def informs(self) -> np.ndarray:
        """(samples,) bool: those that informed the clusters. Others with an estimate were placed in them afterwards."""
        return self.has_data if self.reasons is None else self.has_data & np.equal(self.reasons, "")

    @property
    def left_out(self) -> np.ndarray:
        """(samples,) bool: those that a filter left without an estimate."""
        return ~self.has_data & np.not_equal(self.reasons or "", "")

    @property
    def places(self) -> np.ndarray | None:
        """(samples, 2): latitude and longitude, from the sheet; nan where it gives none."""
        return places_of(self.sheet)

    @property
    def tree(self) -> str | None:
        """The clusters' rooted tree in Newick format, with each edge's drift F as its length. None without a tree."""
        return None if self.shared_drift is None else Tree.from_shared_drift(self.shared_drift).newick(self.clusters)

    def reordered(self, order: Sequence[int] | np.ndarray) -> Self:
        """The same fit, with the cluster that was at `order[0]` first, and so on. Numbered clusters are renumbered.

        >>> bool((fit.reordered([2, 0, 1]).ancestry[:, 0] == fit.ancestry[:, 2]).all())
        True
        """
        if sorted(order) != list(range(self.k)):
            raise AdmixError(f"order must hold each of 0 to {self.k - 1} once, not {order!r}")
        if list(order) == sorted(order):
            return self

        def moved(arrays: dict[str, np.ndarray], leading_axes: int) -> dict[str, np.ndarray]:
            return {
                name: np.take(values, order, -1) if np.shape(values)[leading_axes:][-1:] == (self.k,) else values
                for name, values in arrays.items()
            }

        by_cluster = {name: getattr(self, name) for name in ("location_priors", "migrants", "local_ancestry")}
        by_pair = {name: getattr(self, name) for name in ("shared_drift", "bias")}
        return replace(
            self,
            **{name: values.take(order, -1) for name, values in by_cluster.items() if values is not None},
            homes=None if self.homes is None else np.append(np.argsort(order), -1)[self.homes],
            local_pairs=None if self.local_pairs is None else self.local_pairs.take(order, 2).take(order, 3),
            **{name: values[np.ix_(order, order)] for name, values in by_pair.items() if values is not None},
            clusters=[self.clusters[cluster] for cluster in order] if self.named else self.clusters,
            ancestry=self.ancestry.take(order, 1),
            frequencies=self.frequencies.take(order, 1),
            estimates=moved(self.estimates, 0),
            chains=moved(self.chains, 1),
            draws=moved(self.draws, 2),
            modes=[mode.take(order, 1) for mode in self.modes],
        )

    def interval(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends, each (samples, clusters), of the equal-tailed credible interval of ancestry.

        Under the sparse prior it also holds the interval given that the sample is admixed, so that it shows how much
        ancestry the data could have missed. It then reaches further by the `bias` that the prior on P may have caused.

        >>> low, high = fit.interval(0.95)
        """
        if "ancestry" not in self.draws:
            raise AdmixError("a maximum-likelihood fit has no intervals; run with method='gibbs' to get them")
        if not 0 < level < 1:
            raise AdmixError(f"level must lie between 0 and 1, such as 0.9, not {level!r}")
        levels, draws = np.array([1 - level, 1 + level]) / 2, filter(self.draws.__contains__, SAMPLE_DRAWS)
        found = np.array([_quantiles(self.draws[name].reshape(-1, self.ancestry.size), levels) for name in draws])
        ends = np.array([found[:, 0].min(axis=0), found[:, 1].max(axis=0)]).reshape(2, *self.ancestry.shape)
        if self.bias is not None:
            is_free = (ends[0] < ends[1]).any(axis=1, keepdims=True)  # unlike a reference sample
            shifted = np.clip(ends - self.ancestry @ self.bias * is_free, 0, 1)
            ends = np.array([np.minimum(ends[0], shifted[0]), np.maximum(ends[1], shifted[1])])
        ends[:, ~self.has_data] = np.nan
        return ends[0], ends[1]

    def ancestry_columns(self) -> tuple[list[str], np.ndarray]:
        """The names q1 ... qK, then q1_low, q1_high, ... and admixed if the fit has them, and these columns' values."""
        names, columns = numbered("q", self.k), [self.ancestry]
        if "ancestry" in self.draws:
            names += [f"{name}_{end}" for name in names for end in ("low", "high")]
            columns.append(np.stack(self.interval(), axis=2).reshape(len(self.samples), -1))
        if self.admixed is not None:
            names.append("admixed")
            columns.append(np.where(self.has_data, self.admixed, np.nan))
        return names, np.column_stack(columns)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        state = state if self.supported else "not supported"
        return f"<Fit: K={self.k}, {len(self.samples):,} samples, {self.used.sum():,} loci, {state}>"


def _quantiles(draws: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """np.quantile(draws, levels, axis=0), in bounded memory and several times faster: NumPy's sort is vectorised."""
    place = levels * (len(draws) - 1)
    below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
    quantiles = np.empty((draws.shape[1], len(levels)))
    for start in range(0, len(quantiles), 256):
        ordered = draws[:, start : start + 256].T.copy()
        ordered.sort(axis=1)
        quantiles[start : start + 256] = ordered[:, below] + (place - below) * (ordered[:, above] - ordered[:, below])
    return quantiles.T
