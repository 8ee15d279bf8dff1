"""How far the prior on P has shifted the admixed samples' ancestry.

Rare alleles are more private to a population than Dirichlet drift predicts. So the posterior draws the clusters too
near each other, and puts admixed samples too near their main source. More loci narrow the posterior and leave the
shift. The covariance between different samples is linear in their ancestry under any frequencies, and so measures it.
"""

import numpy as np

from admix.inference.covariance import Covariance

_ADMIXED_WEIGHT = 0.1  # in placing a cluster, beside that of an unadmixed member
_RIDGE = 0.1  # in samples


def ancestry_bias(covariance: Covariance, ancestry: np.ndarray, admixed: np.ndarray) -> np.ndarray:
    """(clusters, clusters) B, such that the covariance puts an admixed sample at about q - q B.

    `admixed` is each sample's probability of being so.
    """
    ancestry, admixed, k = ancestry[covariance.members], admixed[covariance.members], ancestry.shape[1]
    places, called = covariance.between @ ancestry, covariance.called.mean(axis=0)
    weighted = ancestry.T * called * (1 - (1 - _ADMIXED_WEIGHT) * admixed)
    corners = np.linalg.pinv(weighted @ ancestry, hermitian=True) @ weighted @ places
    errors = (ancestry @ corners - places) @ np.linalg.pinv(corners - corners.mean(axis=0), rtol=1e-6)
    weighted = ancestry.T * called * admixed
    return np.linalg.solve(weighted @ ancestry + _RIDGE * np.eye(k), weighted @ errors)
