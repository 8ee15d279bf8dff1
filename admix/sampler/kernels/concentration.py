"""Metropolis updates of Dirichlet priors from counts, with the proportions integrated out."""

import math
from collections.abc import Callable

import numpy as np

from admix.runtime.jit import kernel
from admix.sampler.kernels.blocks import block_sums
from admix.sampler.simd.arrays import load_before
from admix.sampler.simd.elementary import log_rising_change
from admix.sampler.simd.lanes import WIDTH, float_total, lane_numbers, pointer, splat, where

LogPrior = Callable[[float], float]  # the log density of one parameter, up to a constant

MIN_CONCENTRATION = 1e-6
# The minimum steps of updates that carry a parameter from a poor start to where the data put it; then the usual one.
SETTLING_STEPS = (1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.2, 0.2, 0.2, 0.05, 0.05, 0.05, 0.0)
HUMP, HUMP_WIDTH = 0.95, 0.31
_RUN = 1024  # terms added in float32


@kernel
def rising_change(counts: np.ndarray, old: float, new: float, base: np.ndarray) -> float:
    """The change in the sum of ln Gamma(a + n) - ln Gamma(a) as a goes from `old * base` to `new * base`.

    `counts` and `base` are flat float32. The last element of a short `base` stands for the rest.
    """
    total, size, values, bases = 0.0, len(counts), pointer(counts, 0), pointer(base, 0)
    for first in range(0, size, _RUN):
        sums = splat(0.0)
        for at in range(first, min(first + _RUN, size), WIDTH):
            weight = load_before(bases, at, len(base)) if at < len(base) else splat(bases[len(base) - 1])
            change = log_rising_change(weight * old, weight * new, load_before(values, at, size))
            sums += where(lane_numbers() < size - at, change, 0.0)
        total += float_total(sums)
    return total


ONE = np.ones(1, np.float32)


def cluster_changes(
    counts: np.ndarray, offsets: np.ndarray, old: np.ndarray, new: np.ndarray, base: np.ndarray, base_sums: np.ndarray
) -> np.ndarray:
    """Each cluster's log-likelihood ratio with P integrated out, as its prior goes from `old * base` to `new * base`.

    `counts` is (clusters, symbols), and `base_sums` has the sum of `base` in each block.
    """
    changes = np.empty(len(counts))
    _cluster_changes(counts, block_sums(counts, offsets), old, new, base, base_sums, changes)
    return changes


@kernel
def _cluster_changes(
    counts: np.ndarray,
    sizes: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    base: np.ndarray,
    base_sums: np.ndarray,
    changes: np.ndarray,
) -> None:
    for k in range(len(counts)):
        changes[k] = rising_change(counts[k], old[k], new[k], base) - rising_change(sizes[k], old[k], new[k], base_sums)


@kernel
def edge_changes(
    counts: np.ndarray,
    sizes: np.ndarray,
    nodes: np.ndarray,
    inner: np.ndarray,
    parents: np.ndarray,
    strengths: np.ndarray,
    one: np.ndarray,
    changes: np.ndarray,
) -> None:
    """`cluster_changes` for some nodes of a tree, as their (2, edges) `strengths` go from the first row to the second.

    The nodes are all leaves or all `inner`, and `counts` has the rows of that kind.
    """
    leaves = len(parents) + 1 - len(inner)
    for node in nodes:
        row, old, new = node - leaves * (node >= leaves), strengths[0, node], strengths[1, node]
        changes[node] = rising_change(counts[row], old, new, inner[parents[node] - leaves])
        changes[node] -= rising_change(sizes[row], old, new, one)


def accepts(rng: np.random.Generator, log_ratio: float) -> bool:
    return log_ratio > -rng.standard_exponential()


def draw_factor(rng: np.random.Generator, evidence: float, min_step: float = 0.0) -> float:
    """A symmetric step on the log scale. Its size varies around what suits this many counts above zero.

    No tries are wasted on short steps, so a walk mixes faster than with a normal draw.
    """
    step = (HUMP + HUMP_WIDTH * rng.standard_normal()) * (1 if rng.random() < 0.5 else -1)
    return math.exp(step * max(2.4 / math.sqrt(evidence + 1) * 4 ** (0.3 - rng.random()), min_step))


def slice_step(rng: np.random.Generator, value: float, log_density: LogPrior, width: float) -> float:
    """Slice sampling on the log scale, within a window of this width. Unlike a walk, it is at ease against a bound."""
    level, low = log_density(value) - rng.standard_exponential(), -width * rng.random()
    high = low + width
    while log_density(value * math.exp(step := low + (high - low) * rng.random())) < level:
        low, high = (step, high) if step < 0 else (low, step)
    return value * math.exp(step)


def update_concentrations(
    rng: np.random.Generator,
    values: np.ndarray,
    counts: np.ndarray,
    *,
    shared: bool,
    log_prior: LogPrior,
    min_step: float = 0.0,
) -> None:
    """Update in place the parameters of the Dirichlet prior that each column of the (categories, draws) `counts` had.

    All are scaled together; unless `shared`, each then moves alone.
    """
    counts = np.ascontiguousarray(counts, np.float32)
    sizes, evidence = counts.sum(axis=0), (counts > 0).sum(axis=1).tolist()

    def step(factors: np.ndarray) -> None:
        """One factor scales all the values together, and several move one each."""
        proposed = values * factors
        pairs = zip(values.tolist(), proposed.tolist(), strict=True)
        log_ratios = [math.log(new / old) + log_prior(new) - log_prior(old) for old, new in pairs]
        if len(factors) == 1:
            log_ratios = log_ratios[:1] if shared else [sum(log_ratios)]
        _accept(values, proposed, counts, sizes, -rng.standard_exponential(len(factors)) - log_ratios)

    step(np.array([draw_factor(rng, max(sum(evidence) - int(np.count_nonzero(sizes)), 0), min_step)]))
    if not shared:
        step(np.array([draw_factor(rng, known, min_step) for known in evidence]))


@kernel
def _accept(values: np.ndarray, proposed: np.ndarray, counts: np.ndarray, sizes: np.ndarray, bars: np.ndarray) -> None:
    """Take the proposed values whose log-likelihood ratio is above their bar: in turn, or under one bar together."""
    width, total = len(values) // len(bars), values.sum()
    for group in range(len(bars)):
        log_ratio, new_total = 0.0, total
        for k in range(group * width, (group + 1) * width):
            log_ratio += rising_change(counts[k], values[k], proposed[k], ONE)
            log_ratio = log_ratio if proposed[k] >= MIN_CONCENTRATION else -math.inf
            new_total += proposed[k] - values[k]
        if log_ratio - rising_change(sizes, total, new_total, ONE) > bars[group]:
            total = new_total
            for k in range(group * width, (group + 1) * width):
                values[k] = proposed[k]
