"""Each clause of the methods paragraph stands where it is true, and only there."""

import re
from dataclasses import replace

import numpy as np
import pytest
from invented_fit import invented_fit, nested_fit, true_fit

import admix
from admix.inference.choice import Replicates, choose_k
from admix.inference.levels import Levels
from admix.prepare.markers import LIKELIHOODS_USED
from admix.report.methods import choice_sentences, methods

FIT, NESTED = invented_fit(3), nested_fit()
CORRELATED = {"frequencies": "correlated"}
ML = {"ln_prob_data": None, "draws": {}, "chains": {"log_likelihood": np.zeros(5)}}


def paragraph(*fits, k=None, **options):
    return methods(admix.Study.from_fits(fits, **options), k)[0]


def reasons(reason, row=0):
    return {"reasons": [reason if place == row else "" for place in range(8)]}


@pytest.mark.parametrize(
    ("settings", "fields", "words"),
    [
        ({}, {"version": "0.0.7"}, "with admix 0.0.7,"),
        ({}, {"seed": 99}, "seed 99."),
        ({}, {"used": np.ones(4, bool)}, "7 samples was inferred from 4 loci (of 4 read)"),
        ({"model": "no-admixture", "weights": "learned"}, {}, "prior weights were learned"),
        ({"model": "no-admixture"}, {}, "under the model without admixture"),
        ({"model": "linkage"}, {}, "under the linkage model"),
        ({"model": "linkage", "phased": True}, {}, "taken as phased"),
        (
            {"projected": True},
            {"version": "0.0.7"},
            "0.0.7, under the admixture model (Pritchard et al. 2000), with the",
        ),
        ({"supervised": True}, {}, "was supervised"),
        ({"flagged_frequencies": True}, {}, "Only the flagged samples"),
        ({"migration_prior": 0.05, "generations": 3}, {"migrants": np.zeros((8, 4, 3))}, "0.05 one had an ancestor"),
        ({}, {"locations": ["a", "b"]}, "2 locations were a prior"),
        ({}, {"notes": [LIKELIHOODS_USED]}, "Genotype likelihoods"),
        ({}, {"loci": replace(FIT.loci, ambiguous=np.ones(4, bool))}, "At 3 loci, recessive alleles"),
        ({}, reasons("in --remove", 4), "Samples were left out: 1 in --remove."),
        ({}, reasons("duplicate of x"), "learned from 6 samples, and the other 1"),
        ({}, reasons("duplicate of x"), "Of each set of duplicates"),
        (
            {"per_group": 2},
            reasons("beyond --per-group 2"),
            "At most 2 samples of each group informed the clusters. At",
        ),
        ({"frequencies": "independent"}, {}, "were independent"),
        (CORRELATED, {}, "with a drift for each cluster."),
        (CORRELATED | {"drift": "shared"}, {}, "the same drift"),
        (CORRELATED | {"drift": "similar"}, {}, "favours similar values, which keeps"),
        (CORRELATED | {"drift": "tree"}, {}, "then held. A tree was used because"),
        (CORRELATED | {"drift_prior": [0.1, 0.2]}, {}, "mean 0.1 and standard deviation 0.2"),
        ({}, {"estimates": {"lambda": np.array(0.3)}}, "lambda was inferred"),
        ({}, {"estimates": {"lambda": np.array(0.3)}, "shared_drift": NESTED.shared_drift}, "lambda at the root"),
        ({"lambda_": 0.5}, {}, "Lambda was fixed at 0.5"),
        ({"alpha": "sparse"}, {"admixed": NESTED.admixed}, "shape 2 and scale 1. This was used because"),
        ({"alpha": "sparse"}, {"admixed": NESTED.admixed}, "Each interval also covers"),
        ({"alpha": "sparse"}, {"admixed": NESTED.admixed, "bias": np.zeros((3, 3))}, "from a moment estimate"),
        ({"alpha": "per-cluster"}, {}, "alpha was inferred for each cluster, under a uniform prior"),
        ({"alpha": "shared", "alpha_gamma": [3, 4]}, {}, "all clusters, under a gamma prior with shape 3 and scale 4"),
        ({"alpha": 0.25}, {}, "alpha was fixed at 0.25"),
        ({}, {"inbreeding": NESTED.inbreeding}, "inbreeding coefficient was inferred"),
        ({}, ML, "maximum likelihood (Alexander et al. 2009), from the best of 5 starts"),
        ({}, ML | {"chains": {}}, "from one start"),
        ({}, {"chains": {}, "draws": {"ancestry": FIT.draws["ancestry"][:1]}}, "one Markov chain ran"),
        ({}, {"chains": {"ln_prob_data": np.zeros(3)}}, "each of 3 Markov chains"),
        ({}, {"chains": {"ln_prob_data": np.zeros(3)}}, "means from the 2 chains in the reported mode"),
        ({}, {"diagnostics": {"burnin": 12}}, "30 sweeps, a burn-in of 12 included"),
        (
            {},
            {"diagnostics": {"r_hat": 1.02, "effective_draws": 88}},
            "1.020, and the smallest effective sample size 88",
        ),
        ({}, {"modes": [FIT.ancestry]}, "ended in 2 modes"),
        ({}, {"converged": False}, "did not converge at K = 3"),
        ({}, {"supported": False}, "above the number of clusters"),
    ],
)
def test_a_clause_follows_its_fact(settings, fields, words):
    assert words not in paragraph(FIT)
    text, references = methods(admix.Study.from_fits([replace(FIT, settings=FIT.settings | settings, **fields)]))
    assert words in text
    assert {name for name in re.findall(r"\(([A-Z]\w+)[^()]* \d{4}\)", text)} == {
        each.split()[0] for each in references
    }


def test_what_was_asked_for_but_did_not_happen_is_not_claimed():
    fit = replace(FIT, settings=vars(admix.settings.Settings(max_missing=0.2, per_group=50)))
    for words in ("left out", "linked", "duplicates", "At most", "inbreeding", "one source", "Fit was assessed"):
        assert words not in paragraph(fit)
    assert "correlated" not in paragraph(replace(fit, **ML))
    single = paragraph(replace(invented_fit(1), settings=fit.settings))
    assert not any(words in single for words in ("tree", "alpha", "Fst"))


def test_the_filters_are_those_of_a_real_run():
    calls = admix.simulate(40, 150, 2, seed=1).genotypes.to_array()
    short = {"burnin": 2, "sweeps": 4, "chains": 1, "seed": 1, "threads": 1}
    free = admix.run(np.concatenate([calls, calls[:, :7] * 0], axis=1), 1, **short)
    linked = admix.run(np.repeat(calls, 4, axis=1), 1, **short)
    for fit in (free, linked):
        clause = re.search(r"Loci were left out: (.*?)\. ", paragraph(fit))[1]
        assert sum(int(part.split()[0]) for part in clause.split("; ")) == (~fit.used).sum()
        assert clause.endswith("linked to their neighbours") == (fit is linked)
        assert "one Markov chain ran for 6 sweeps, a burn-in of 2" in paragraph(fit)


def test_the_paragraph_is_about_the_k_that_is_presented():
    fits = [replace(invented_fit(k), diagnostics={"r_hat": 1 + k / 100, "effective_draws": 9}) for k in (2, 3, 4)]
    fits[2] = replace(fits[2], converged=False)
    chosen, other = paragraph(*fits), paragraph(*fits, k=3)
    assert "1.020" in chosen and "1.030" not in chosen and "presented" not in chosen
    assert "1.030" in other and "1.020" not in other and "presented are those at K = 3" in other
    for words in ("at K = 2 to 4", "did not converge at K = 4", "highest at K = 2", "2 was the smallest fitted"):
        assert words in chosen and words in other


def test_the_choice_of_k_is_told_as_it_was_made():
    def told(ks, levels=None, errors=None):
        runs = {k: Replicates([np.eye(4, k)], np.array([0, 1]) - 90 / k) for k in ks}
        found = levels and Levels(levels, [9.0] * 5, [0.1] * 5, 500, list("abcd"))
        return " ".join(choice_sentences(choose_k(runs, list("aabb"), errors, found)))

    errors = {k: np.array([0.5, 0.6]) + abs(k - 2) for k in (1, 2, 3)}
    text = told([1, 2, 3], errors=errors)
    assert "K = 2 was chosen by cross-validation" in text and "fitted," not in text
    assert "Delta K (Evanno et al. 2005) was highest at K = 2" in text and "MedMeaK" in text
    text = told([1, 2, 3], 3, errors)
    assert "K = 3 was chosen as the largest of those tried whose" in text and "In 4 samples at 500 loci" in text
    assert "of the calls gave K = 2" in text and "largest fitted, but no further axis held" in text
    assert "largest fitted, so a larger K may fit better" in told([1, 2], 4)
    assert "K = 3 was taken, though only 1 " in told([3, 4], 2)


def test_the_checks_are_named_if_they_were_made():
    truth = admix.simulate(20, 200, 2, sizes=[10, 10], seed=1)
    for words in ("Fit was assessed", "relatives were sought", "Fst between the sampled groups"):
        assert words in paragraph(true_fit(truth), genotypes=truth.genotypes)
        assert words not in paragraph(true_fit(truth))
