"""What the methods paragraph says of the priors, with a reason for each that is not STRUCTURE's."""

from collections.abc import Iterator

from admix.data.result import Result

_DRIFTS = {
    "tree": (
        "the clusters drifting down a rooted tree, whose shape was learned in burn-in and then held. A tree was used"
        " because independent drift from one ancestor merges close populations when a distant one is present"
    ),
    "similar": (
        "a drift for each cluster, under a prior that favours similar values, which keeps a cluster from becoming a"
        " blend of the others"
    ),
    "per-cluster": "a drift for each cluster",
    "shared": "the same drift in all clusters",
}
_ALPHAS = {
    "per-cluster": "inferred for each cluster",
    "shared": "inferred, and shared by all clusters",
    "shared-uniform": "inferred, and shared by all clusters",
}


def prior_sentences(fit: Result) -> Iterator[str]:
    yield from _frequencies(fit)
    if fit.k > 1 and not fit.locations:
        yield from _ancestry(fit)
    if fit.inbreeding is not None:
        yield (
            "Since homozygosity was in clear excess in at least some samples, each sample's inbreeding coefficient was"
            " inferred, under a Beta(0.5, 0.5) prior."
        )


def _frequencies(fit: Result) -> Iterator[str]:
    settings, drift = fit.settings, fit.settings.get("drift", "per-cluster")
    if settings.get("frequencies") == "independent":
        yield "Allele frequencies were independent."
    elif settings.get("frequencies") == "correlated" and (fit.k > 1 or drift != "tree"):
        yield f"Allele frequencies were correlated (Falush et al. 2003), with {_DRIFTS[drift]}."
        if prior := settings.get("drift_prior"):
            yield "Each drift F had a gamma prior with mean {:g} and standard deviation {:g}.".format(*prior)
    if "lambda" in fit.estimates:
        whose = " at the root" * (fit.shared_drift is not None)
        yield f"The frequencies' Dirichlet parameter lambda{whose} was inferred, to suit the share of rare alleles."
    elif (given := settings.get("lambda_")) not in (None, 1):
        yield f"Lambda was {'inferred' if isinstance(given, str) else f'fixed at {given:g}'}."


def _ancestry(fit: Result) -> Iterator[str]:
    alpha, gamma = fit.settings.get("alpha"), fit.settings.get("alpha_gamma")
    prior = "a gamma prior with shape {:g} and scale {:g}".format(*gamma or (2, 1))
    if fit.settings.get("model") == "no-admixture":
        yield f"The clusters' prior weights were {fit.settings.get('weights', 'equal')}."
    elif fit.admixed is not None:
        yield (
            "Each sample had either one source or several, with the share of admixed samples inferred, and an admixed"
            f" sample's proportions were Dirichlet over its sources, with alpha under {prior}. This was used because"
            " one Dirichlet for all samples understates admixture when most are unadmixed. Each interval also covers"
            " the sample's proportions given that it is admixed."
        )
        if fit.bias is not None:
            yield (
                "Since the prior on frequencies can misfit rare alleles, intervals were extended by the systematic"
                " difference from a moment estimate, based on the covariance between samples."
            )
    elif alpha in _ALPHAS:
        yield f"The Dirichlet parameter alpha was {_ALPHAS[alpha]}, under {prior if gamma else 'a uniform prior'}."
    elif alpha not in (None, "sparse"):
        yield f"The Dirichlet parameter alpha was fixed at {alpha}."
