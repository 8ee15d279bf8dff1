"""A Metropolis-Hastings step on the log strength, (1 - F) / F, of each edge of a tree of clusters.

`groups` gives each edge the first one that shares its strength. Leaves come first.
"""

import math

import numpy as np

from admix.runtime.jit import inline, kernel
from admix.sampler.kernels.concentration import HUMP, HUMP_WIDTH

MIN_DRIFT = 1e-6


@inline
def _log_step_density(step: float) -> float:
    """Of a normal draw near -1 or 1, as in `draw_factor`, up to a constant."""
    size = abs(step)
    return math.log1p(math.exp(-2 * size * HUMP / HUMP_WIDTH**2)) - ((size - HUMP) / HUMP_WIDTH) ** 2 / 2


@inline
def _log_prior(strength: float, shape: float, scale: float) -> float:
    """The density of the log strength, if F is gamma."""
    drift = 1 / (1 + strength)
    return shape * math.log(drift) - drift / scale + math.log(strength * drift) if drift > MIN_DRIFT else -math.inf


@inline
def _spread(strength: float, group: int, groups: np.ndarray, copies: np.ndarray, freedom: int, least: float) -> float:
    known = 0.0
    for edge in range(len(groups)):
        known += (groups[edge] == group) * (copies[edge] / (copies[edge] + strength)) ** 2
    return max(2.4 / math.sqrt(1 + freedom / 2 * known), least)


@kernel
def propose(
    old: np.ndarray,
    groups: np.ndarray,
    copies: np.ndarray,
    freedom: int,
    min_step: float,
    prior: tuple[float, float],
    draws: np.ndarray,
    new: np.ndarray,
    bars: np.ndarray,
) -> None:
    """`new` takes the proposed strengths, and `bars` what the log-likelihood ratio must exceed.

    `copies` are per locus, and `draws` is (4, edges) uniforms. A step's size depends on where it starts.
    """
    for edge in range(len(old)):
        if groups[edge] < edge:
            new[edge] = new[groups[edge]]
            continue
        forth = _spread(old[edge], edge, groups, copies, freedom, min_step)
        normal = math.sqrt(-2 * math.log1p(-draws[0, edge])) * math.cos(math.pi * draws[1, edge])
        step = forth * (HUMP_WIDTH * normal + math.copysign(HUMP, draws[2, edge] - 0.5))
        bars[edge] = math.log1p(-draws[3, edge])
        new[edge] = old[edge] * math.exp(step)
        back = _spread(new[edge], edge, groups, copies, freedom, min_step)
        bars[edge] -= _log_step_density(step / back) - _log_step_density(step / forth) + math.log(forth / back)
        bars[edge] -= _log_prior(new[edge], prior[0], prior[1]) - _log_prior(old[edge], prior[0], prior[1])


@inline
def _log_tie(strengths: np.ndarray, leaves: int, edge: int, strength: float) -> float:
    """Student's t for the leaves' ln F around their mean, with scale 1/2 and 4 degrees of freedom."""
    total = squares = 0.0
    for leaf in range(leaves):
        value = math.log1p(strength if leaf == edge else strengths[leaf])
        total, squares = total + value, squares + value * value
    return -(leaves + 3) / 2 * math.log1p(squares - total**2 / max(leaves, 1))


@kernel
def decide(
    strengths: np.ndarray,
    groups: np.ndarray,
    edges: np.ndarray,
    new: np.ndarray,
    bars: np.ndarray,
    changes: np.ndarray,
    tied: int,
) -> None:
    """Take the new strengths of these edges where the `changes` in log-likelihood allow. So many leaves are `tied`."""
    for edge in edges:
        if groups[edge] == edge:
            log_ratio = _log_tie(strengths, tied, edge, new[edge]) - _log_tie(strengths, tied, edge, strengths[edge])
            for other in range(len(groups)):
                log_ratio += changes[other] if groups[other] == edge else 0
            for other in range(len(groups)):
                if groups[other] == edge and log_ratio > bars[edge]:
                    strengths[other] = new[edge]
