"""A reversible walk on each row's proportions, under their Dirichlet prior and a cheap surrogate for the likelihood.

Around an anchor a, with d = x - a, the surrogate is S = g.d - y'Hy / 2. Each y_k = 2 s_k (sqrt(1 + d_k / s_k) - 1) is
d_k curved as a count's log-likelihood is, which matters where a few rare alleles carry the evidence.

Under a prior on sets of sources, a step may also give a pair's whole pool to one of the two, or share it out again.

There is a row in each lane. Arrays are (clusters, rows padded to whole vectors); H is (clusters, clusters, rows).
"""

import numpy as np

from admix.runtime.jit import inline, kernel
from admix.sampler.kernels.dirichlet import LOG_FLOOR
from admix.sampler.simd import streams
from admix.sampler.simd.elementary import exp, log
from admix.sampler.simd.lanes import (
    WIDTH,
    Vector,
    bits,
    lane,
    larger,
    load,
    magnitude,
    smaller,
    splat,
    sqrt,
    stack,
    store,
    where,
)
from admix.settings import MAX_CLUSTERS

_FLOOR = float(np.exp(LOG_FLOOR))
NO_SETS = np.zeros((0, 0), np.float32)
_WHOLE = 0.2
_MIN_POOL = 1e-12  # far above the floor, where a draw stands for all smaller ones


@inline
def _warp(d: Vector, scale: Vector) -> Vector:
    return d * 2.0 / (sqrt(larger(d / scale + 1.0, 0.0)) + 1.0)


@inline
def _log_weight(x: Vector, rest: Vector, shapes: tuple[Vector, Vector], proposal: tuple[Vector, ...]) -> Vector:
    """The prior over the proposal, whose density is half a logistic slab and a quarter a spike at each end."""
    centre, width, reach, log_reach = proposal
    tail = exp(magnitude(x - centre) / width * -1.0)
    density, prior = tail * 0.5 / (width * (tail + 1.0) * (tail + 1.0)), splat(0.0)
    for share, shape in ((x, shapes[0]), (rest, shapes[1])):
        power, log_share = smaller(shape, 1.0), log(share)
        density += where(share <= reach, exp(power * (log_share - log_reach)) * power * 0.25 / share, 0.0)
        prior += (shape - 1.0) * log_share
    return prior - log(larger(density, 1e-37))


@inline
def _log_set(sets: np.ndarray, others: Vector, pair: tuple[int, int], x: Vector, rest: Vector) -> Vector:
    """The log prior of the sources that a split leaves, as far as it depends on the split. See `SourcePrior`."""
    size = others + where(x > 0.0, 1, 0) + where(rest > 0.0, 1, 0)
    several = where(x > 0.0, sets[2, pair[0]], 0.0) + where(rest > 0.0, sets[2, pair[1]], 0.0)
    for m in range(2, sets.shape[1]):
        several = where(size == m, several + sets[1, m], several)
    return where(size == 1, where(x > 0.0, sets[0, pair[0]], sets[0, pair[1]]), several)


@inline
def _log_split(x: Vector, rest: Vector, shapes: tuple[Vector, Vector], proposal: tuple[Vector, ...]) -> Vector:
    """`_log_weight`, where a split may also be whole. Each of the two wholes is proposed with probability _WHOLE."""
    shared = _log_weight(larger(x, _FLOOR), larger(rest, _FLOOR), shapes, proposal) - np.log(1 - 2 * _WHOLE)
    whole = (shapes[0] - 1.0) * log(larger(x + rest, _FLOOR)) - np.log(_WHOLE)
    return where(smaller(x, rest) > 0.0, shared, whole)


@inline
def _last_taken(log_ratios: Vector, bars: Vector) -> int:
    """Of independent proposals, tried in the order of their lanes. Each ratio is to where the first was tried from."""
    last, height = 0, np.float32(0)
    for j in range(WIDTH):
        if lane(bars, j) < lane(log_ratios, j) - height:
            last, height = j, lane(log_ratios, j)
    return last


@inline
def _spread(values: Vector, j: int) -> Vector:
    return splat(lane(values, j))


@kernel
def walk(
    ancestry: np.ndarray,
    shapes: np.ndarray,
    anchor: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    scales: np.ndarray,
    sets: np.ndarray,
    steps: int,
    seed: int,
    gains: np.ndarray,
    is_one_row: bool,
) -> None:
    """Move `ancestry` in place, and fill `gains` with the change in S. Each step redraws how a random pair splits.

    `sets` has the log weights of the sets of sources, or is empty if no share can be zero. If all lanes hold
    one row, a step tries each lane's proposal in turn.
    """
    clusters, rows = ancestry.shape
    state, y, pull = stack(splat(0), 4), stack(splat(0.0), MAX_CLUSTERS), stack(splat(0.0), MAX_CLUSTERS)
    streams.start(state, seed)
    for at in range(0, rows, WIDTH):
        gain, sources = splat(0.0), splat(0)
        for k in range(clusters):
            sources += where(load(ancestry, k * rows + at) > 0.0, 1, 0)
            y[k] = _warp(load(ancestry, k * rows + at) - load(anchor, k * rows + at), load(scales, k * rows + at))
        for k in range(clusters):
            pull[k] = splat(0.0)  # Hy
            for other in range(clusters):
                pull[k] += load(curvature, (k * clusters + other) * rows + at) * y[other]
        for step in range(steps):
            pair = int(streams.uniform_at(seed, -2 - at * steps - step) * clusters * (clusters - 1))
            j, k = pair % clusters, (pair % clusters + 1 + pair // clusters) % clusters
            at_j, at_k = j * rows + at, k * rows + at
            h_jj, h_kk = load(curvature, j * clusters * rows + at_j), load(curvature, k * clusters * rows + at_k)
            h_jk = load(curvature, j * clusters * rows + at_k)
            x_j, x_k, a_j, a_k = load(ancestry, at_j), load(ancestry, at_k), load(anchor, at_j), load(anchor, at_k)
            slope, pool = load(gradient, at_j) - load(gradient, at_k), x_j + x_k
            if not bits(pool > _MIN_POOL):
                continue

            # The proposal depends on the pool and on the other clusters, but not on the present split.
            rest_j, rest_k = pull[j] - h_jj * y[j] - h_jk * y[k], pull[k] - h_jk * y[j] - h_kk * y[k]
            pair_curvature = larger(h_jj + h_kk - h_jk * 2.0, 1e-6)
            centre = a_j + (slope - rest_j + rest_k + (h_kk - h_jk) * (pool - a_j - a_k)) / pair_curvature
            centre, spread = smaller(larger(centre, 0.0), pool), smaller(1.0 / sqrt(pair_curvature), pool * 0.4)
            reach = smaller(spread * 2.0, pool)
            proposal = centre, spread * 0.7, reach, log(reach)

            shape_j, shape_k = load(shapes, at_j), load(shapes, at_k)
            kind, u = streams.uniforms(state), streams.uniforms(state)
            logs = log(where(kind < 0.5, u, u / (1.0 - u)))
            spike = larger(reach * exp(smaller(logs, 0.0) / smaller(where(kind < 0.25, shape_j, shape_k), 1.0)), _FLOOR)
            drawn = where(kind < 0.5, spike, centre + proposal[1] * logs)
            of_k = (kind >= 0.25) & (kind < 0.5)
            new_j, new_k = where(of_k, pool - drawn, drawn), where(of_k, drawn, pool - drawn)
            valid, pair_shapes = smaller(new_j, new_k) >= _FLOOR, (shape_j, shape_k)
            if sets.size:
                end, others = streams.uniforms(state), sources - where(x_j > 0.0, 1, 0) - where(x_k > 0.0, 1, 0)
                new_j = where(end < _WHOLE, pool, where(end < 2 * _WHOLE, 0.0, new_j))
                new_k = where(end < _WHOLE, 0.0, where(end < 2 * _WHOLE, pool, new_k))
                valid |= end < 2 * _WHOLE
                ratio = _log_split(new_j, new_k, pair_shapes, proposal) - _log_split(x_j, x_k, pair_shapes, proposal)
                ratio += _log_set(sets, others, (j, k), new_j, new_k) - _log_set(sets, others, (j, k), x_j, x_k)
            else:
                ratio = _log_weight(larger(new_j, _FLOOR), larger(new_k, _FLOOR), pair_shapes, proposal)
                ratio -= _log_weight(larger(x_j, _FLOOR), larger(x_k, _FLOOR), pair_shapes, proposal)

            dy_j, dy_k = _warp(new_j - a_j, load(scales, at_j)) - y[j], _warp(new_k - a_k, load(scales, at_k)) - y[k]
            log_ratio = slope * where(x_j < x_k, new_j - x_j, x_k - new_k)
            log_ratio -= dy_j * (pull[j] + h_jj * dy_j * 0.5 + h_jk * dy_k) + dy_k * (pull[k] + h_kk * dy_k * 0.5)
            ratio, bars = where(valid & (pool > _MIN_POOL), ratio + log_ratio, -np.inf), streams.log_uniforms(state)
            taken = bars < ratio
            if is_one_row:
                if not bits(taken):
                    continue
                last = _last_taken(ratio, bars)
                new_j, new_k, log_ratio = _spread(new_j, last), _spread(new_k, last), _spread(log_ratio, last)
                dy_j, dy_k, taken = _spread(dy_j, last), _spread(dy_k, last), pool > 0.0
            gained = where(smaller(new_j, new_k) > 0.0, 1, 0) - where(smaller(x_j, x_k) > 0.0, 1, 0)
            sources += where(taken, gained, 0)

            store(ancestry, at_j, where(taken, new_j, x_j))
            store(ancestry, at_k, where(taken, new_k, x_k))
            dy_j, dy_k, gain = where(taken, dy_j, 0.0), where(taken, dy_k, 0.0), gain + where(taken, log_ratio, 0.0)
            y[j], y[k] = y[j] + dy_j, y[k] + dy_k
            for other in range(clusters):
                pull[other] += load(curvature, (j * clusters + other) * rows + at) * dy_j
                pull[other] += load(curvature, (k * clusters + other) * rows + at) * dy_k
        store(gains, at, gain)
