"""The result of one model at one K, as users hold it."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from admix.api.study import Study
from admix.data.labels import numbered
from admix.data.loci import locus_labels
from admix.data.result import Result
from admix.errors import AdmixError
from admix.io.formats import read
from admix.io.popmap import Popmap
from admix.report.summary import summarise
from admix.settings import with_switches

if TYPE_CHECKING:
    from pandas import DataFrame

    from admix.plot.canvas import Target


class Fit(Result):
    """One model at one K. Rows follow the input: every sample and every locus has its place, used or not.

    ancestry       (samples, K), whose rows sum to one; nan for a sample without data
    frequencies    (alleles, K). Locus `l` has the rows from `loci.offsets[l]` up to `loci.offsets[l + 1]`.
                   float32 if there are over a million alleles
    loci, used     every locus of the input, and (loci,) whether it passed the filters
    samples, groups, clusters   their names
    admixed        (samples,) the probability of more than one source; None without the sparse prior
    bias           (K, K), with `admixed`: intervals also reach to where `q - q @ bias` puts a sample
    inbreeding     (samples,) each one's posterior mean F; None if no sample called for modelling it
    tree           the clusters' tree as Newick text; None without the tree prior
    shared_drift   (K, K), with `tree`: the drift, as -ln(1 - F), from the root to two clusters' last common ancestor
    draws          by name, each (chains, draws, ...); empty under maximum likelihood. "ancestry_if_admixed" has each
                   sample's shares given that it has several sources
    chains, modes  each chain's or start's likelihoods, and the (samples, K) ancestry of less supported modes
    log_likelihood, ln_prob_data, converged, supported, sweeps, seed, settings, estimates, diagnostics, notes
                   as in summary.json

    >>> fit = admix.run("examples/genotypes.vcf", k=3, method="ml", seed=1)
    >>> fit.ancestry.shape, fit.frequencies.shape
    ((60, 3), (2000, 3))
    """

    def to_frame(self) -> DataFrame:
        """A row per sample: its name, its group if known, its ancestry, and any 90% intervals and `admixed`.

        >>> list(fit.to_frame())[:4]
        ['sample', 'q1', 'q2', 'q3']
        """
        from pandas import DataFrame

        names, values = self.ancestry_columns()
        groups = {} if self.groups is None else {"group": self.groups}
        return DataFrame({"sample": self.samples} | groups | dict(zip(names, values.T, strict=True)))

    def frequency_frame(self) -> DataFrame:
        """A row per allele of the loci used, with its frequency in each cluster as p1 ... pK.

        >>> list(fit.frequency_frame())[-4:]
        ['allele', 'p1', 'p2', 'p3']
        """
        from pandas import DataFrame

        alleles = self.loci.allele_indices(np.flatnonzero(self.used))
        loci = self.loci.locus_of_allele[alleles]
        labels = {name: column[loci].tolist() for name, column in locus_labels(self.loci).items()}
        values = dict(zip(numbered("p", self.k), self.frequencies[alleles].T, strict=True))
        return DataFrame(labels | {"allele": self.loci.alleles[alleles].tolist()} | values)

    @with_switches
    def project(
        self,
        source: Any,
        *,
        popmap: Popmap | None = None,
        group_by: str | int | None = None,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        **layout_options: Any,
    ) -> Fit:
        """The ancestry of new samples, from whatever `admix.read` takes, with the frequencies held as they are.

        Loci are matched by position or name, and by allele. The result has this fit's loci, and its `used` marks those
        that were found. A Gibbs fit gives intervals. The seed is this fit's unless one is given. `popmap`,
        `progress` and the layout options are those of `admix.read`.

        >>> fit.project("examples/genotypes.vcf").ancestry.shape
        (60, 3)
        """
        from admix.inference.projection import project  # it loads numba

        genotypes = read(source, popmap=popmap, group_by=group_by, progress=progress, **layout_options)
        return Fit.from_record(project(self, genotypes, seed, threads, progress).record())

    def to_arviz(self) -> Any:
        """The draws as an `xarray.DataTree`, which ArviZ 1 works on. The log-likelihood is among `sample_stats`.

        >>> fit.to_arviz().posterior["ancestry"].dims
        ('chain', 'draw', 'individual', 'cluster')
        """
        if not self.draws:
            raise AdmixError("a maximum-likelihood fit has no draws; run with method='gibbs' to get them")
        try:
            from xarray import Dataset, DataTree
        except ImportError:
            raise AdmixError("to_arviz needs xarray, which comes with ArviZ: pip install arviz") from None
        posterior, statistics = Dataset(), Dataset()
        for name, values in self.draws.items():
            axes = ["chain", "draw", *["individual", "cluster"][4 - values.ndim :]]  # "sample" is taken in ArviZ
            (statistics if name == "log_likelihood" else posterior)[name] = axes, values
        labels = {"individual": self.samples, "cluster": self.clusters}
        groups = {
            name: group.assign_coords({axis: labels.get(str(axis), range(size)) for axis, size in group.sizes.items()})
            for name, group in (("posterior", posterior), ("sample_stats", statistics))
        }
        groups["posterior"] = groups["posterior"].isel(individual=self.has_data, missing_dims="ignore")
        return DataTree.from_dict(groups)

    def plot(self, ax: Target = None, **options: Any) -> Any:
        """Draw the bar plot, or another `kind`, as `Study.plot` does, and return the axes.

        >>> ax = fit.plot(sort="name")
        """
        return Study.from_fits([self]).plot(ax, **options)

    def save(self, folder: str | os.PathLike[str], force: bool = False, plots: bool = True) -> None:
        """Write the result folder, as `Study.save` does. `admix.load` reads it.

        >>> fit.save("results", plots=False)
        """
        Study.from_fits([self]).save(folder, force=force, plots=plots)

    def _repr_html_(self) -> str:
        return Study.from_fits([self])._repr_html_()

    def __str__(self) -> str:
        return summarise(self)
