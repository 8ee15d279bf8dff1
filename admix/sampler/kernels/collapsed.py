"""A pass over the samples in turn, with P integrated out. There is a locus in each lane.

Given the other samples' origins, a call's first copy has probability u_k in cluster k, and its second has v_k, or
v_k + e_k after a first from the same cluster. With U = q.u and V = q.v, the call's likelihood is therefore
U (V + o) + sum_k q_k^2 u_k e_k. For a homozygote, o is the odds that its copies are one by descent. Otherwise it is 0.
"""

import numpy as np

from admix.runtime.jit import inline, kernel
from admix.sampler.kernels.walk import walk
from admix.sampler.simd import lanes, streams
from admix.sampler.simd.arrays import add_to
from admix.sampler.simd.elementary import times, total_logarithm
from admix.sampler.simd.lanes import WIDTH, Pointer, Vector, larger, load, pointer, splat, stack, store, where
from admix.settings import MAX_CLUSTERS

# Where each vector of loci starts among the planes; the alleles and their origins, as (samples, 2, loci) int8 with -1
# for none; the counts of origins, as (clusters, planes, WIDTH); and each sample's calls of two copies. A plane is one
# allele of a vector of loci.
Table = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
# Room for one sample's u, v and e is (vectors of loci, clusters, 3, WIDTH).
Pair = tuple[Vector, Vector]
Sources = tuple[Pointer, int]  # some clusters, and how many
CERTAIN = 1e18  # frequencies times this are shapes that no count can move
_FLOOR = 1e-18
MAX_INBREEDING = 0.9999
_INBREEDING_TRIES = 0.4  # the share of a sample's turns in which its F may move
# A share of the walks follow a flattened surrogate. Where rare alleles make it a poor one, a sample would else stick.
_DOUBTED, _DOUBT = 0.25, 0.2


@inline
def _load_pair(values: np.ndarray, row: int, block: int) -> Pair:
    at = 2 * row * values.shape[2] + block * WIDTH
    return load(values, at), load(values, at + values.shape[2])


@inline
def _count(table: Table, block: int, k: int, alleles: Pair, origins: Pair, change: float) -> None:
    starts, counts = pointer(table[0], block), pointer(table[3], k * table[3].shape[1] * WIDTH)
    first, second = where(origins[0] == k, change, 0.0), where(origins[1] == k, change, 0.0)
    for allele in range(starts[1] - starts[0]):
        both = where(alleles[0] == allele, first, 0.0) + where(alleles[1] == allele, second, 0.0)
        add_to(counts, (starts[0] + allele) * WIDTH, both)


@inline
def _predict(table: Table, shapes: np.ndarray, block: int, k: int, alleles: Pair) -> tuple[Vector, Vector, Vector]:
    """u, v and e. A copy that is missing has probability 1."""
    starts = pointer(table[0], block)
    at = (k * shapes.shape[1] + starts[0]) * WIDTH
    u, v = load(table[3], at) + load(shapes, at), load(table[3], at + WIDTH) + load(shapes, at + WIDTH)
    total, u, v = u + v, where(alleles[0] == 1, v, u), where(alleles[1] == 1, v, u)
    for allele in range(2, starts[1] - starts[0]):
        weight = load(table[3], at + allele * WIDTH) + load(shapes, at + allele * WIDTH)
        total, u, v = total + weight, where(alleles[0] == allele, weight, u), where(alleles[1] == allele, weight, v)
    both = 1.0 / (total * (total + 1.0))
    inverse = both * (total + 1.0)
    v = larger(v * inverse, _FLOOR)
    e = where(alleles[1] < 0, 0.0, (where(alleles[0] == alleles[1], 1.0, 0.0) - v) * (both * total))
    return where(alleles[0] < 0, 1.0, larger(u * inverse, _FLOOR)), where(alleles[1] < 0, 1.0, v), e


@inline
def _descent(alleles: Pair, odds: float) -> Vector:
    return where((alleles[0] == alleles[1]) & (alleles[1] >= 0), odds, 0.0)


@inline
def _keep(terms: Pointer, k: int, values: tuple[Vector, Vector, Vector]) -> None:
    store(terms, 3 * k * WIDTH, values[0])
    store(terms, (3 * k + 1) * WIDTH, values[1])
    store(terms, (3 * k + 2) * WIDTH, values[2])


@inline
def _kept(terms: Pointer, k: int) -> tuple[Vector, Vector, Vector]:
    return load(terms, 3 * k * WIDTH), load(terms, (3 * k + 1) * WIDTH), load(terms, (3 * k + 2) * WIDTH)


@inline
def _at(room: np.ndarray, block: int) -> Pointer:
    return pointer(room, block * room.shape[1] * 3 * WIDTH)


@inline
def _mix(q: Pointer, sources: Sources, terms: Pointer) -> tuple[Vector, Vector, Vector]:
    """U, V, and the sum with e."""
    first, second, excess = splat(0.0), splat(0.0), splat(0.0)
    for j in range(sources[1]):
        k = sources[0][j]
        u, v, e = _kept(terms, k)
        first, second, excess = first + u * q[k], second + v * q[k], excess + u * q[k] * e * q[k]
    return first, second, excess


@inline
def _sources(q: Pointer, clusters: int, room: Pointer) -> Sources:
    count = 0
    for k in range(clusters):
        room[count] = k
        count += q[k] > 0
    return room, count


@inline
def _own(alleles: Pair, k: int) -> Pair:
    """The origins of an outbred sample with one source, which are not stored."""
    return where(alleles[0] < 0, -1, k), where(alleles[1] < 0, -1, k)


@kernel
def _predict_all(table: Table, shapes: np.ndarray, row: int, room: np.ndarray) -> None:
    for block in range(len(room)):
        alleles = _load_pair(table[1], row, block)
        for k in range(len(shapes)):
            _keep(_at(room, block), k, _predict(table, shapes, block, k, alleles))


@kernel
def _place(table: Table, room: np.ndarray, row: int, q: Pointer, odds: float, state: Pointer, own: Pointer) -> None:
    """Draw a sample's origins, and add them to the counts. A second copy that is the first by descent has none.

    `own` takes its count in each cluster, or zeros if it has only one source.
    """
    sources, tallies = _sources(q, room.shape[1], stack(0, MAX_CLUSTERS)), stack(splat(0), MAX_CLUSTERS)
    for k in range(room.shape[1]):
        own[k], tallies[k] = 0, splat(0)
    if sources[1] == 1 and odds == 0:
        k = sources[0][0]
        for block in range(len(room)):
            alleles = _load_pair(table[1], row, block)
            _count(table, block, k, alleles, _own(alleles, k), 1.0)
        return
    for block in range(len(room)):
        alleles, terms = _load_pair(table[1], row, block), _at(room, block)
        (first, second, excess), descent = _mix(q, sources, terms), _descent(alleles, odds)
        cut = streams.uniforms(state) * (first * (second + descent) + excess)
        one, other, lift = splat(sources[0][0]), where(descent > 0.0, -1, sources[0][0]), splat(0.0)
        for j in range(sources[1]):
            k = sources[0][j]
            u, _, e = _kept(terms, k)
            one, lift = where(cut >= 0.0, k, one), where(cut >= 0.0, e * q[k], lift)
            cut -= u * q[k] * (second + descent + e * q[k])
        cut = streams.uniforms(state) * (second + lift + descent) - descent
        one = where(alleles[0] < 0, -1, one)
        for j in range(sources[1]):
            k = sources[0][j]
            other = where(cut >= 0.0, k, other)
            cut -= _kept(terms, k)[1] * q[k] + where(one == k, lift, 0.0)
        other = where(alleles[1] < 0, -1, other)
        store(table[2], 2 * row * table[2].shape[2] + block * WIDTH, one)
        store(table[2], (2 * row + 1) * table[2].shape[2] + block * WIDTH, other)
        for j in range(sources[1]):
            k = sources[0][j]
            _count(table, block, k, alleles, (one, other), 1.0)
            tallies[k] += where(one == k, 1, 0) + where(other == k, 1, 0)
    for k in range(room.shape[1] if sources[1] > 1 else 0):
        own[k] = lanes.int_total(tallies[k])


@kernel
def place_all(
    table: Table,
    shapes: np.ndarray,
    ancestry: np.ndarray,
    inbreeding: np.ndarray,
    seed: int,
    room: np.ndarray,
    by_row: np.ndarray,
) -> None:
    """Draw all origins into an empty table, given Q and P. `shapes` is P times CERTAIN."""
    state = stack(splat(0), 4)
    streams.start(state, seed)
    for row in range(len(ancestry)):
        at = row * len(shapes)
        _predict_all(table, shapes, row, room)
        _place(table, room, row, pointer(ancestry, at), _odds(inbreeding[row]), state, pointer(by_row, at))


@inline
def _leave(
    table: Table,
    shapes: np.ndarray,
    row: int,
    q: Pointer,
    anchor: Pointer,
    odds: float,
    room: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """Take a sample out of the counts. Fill the (terms, WIDTH) `sums` as `Shard.derivatives` does, at the anchor.

    True if `room` is left with its predictions. An unadmixed sample seldom needs them.
    """
    clusters, ratios = len(shapes), stack(splat(0.0), MAX_CLUSTERS)
    sources = _sources(q, clusters, stack(0, MAX_CLUSTERS))
    is_stored = sources[1] > 1 or odds > 0
    for term in range(len(sums)):
        store(sums, term * WIDTH, splat(0.0))
    for block in range(len(room)):
        alleles, terms = _load_pair(table[1], row, block), _at(room, block * is_stored)
        origins = _load_pair(table[2], row, block) if is_stored else _own(alleles, sources[0][0])
        for j in range(sources[1]):
            _count(table, block, sources[0][j], alleles, origins, -1.0)
        first, second, excess = splat(0.0), splat(0.0), splat(0.0)
        for k in range(clusters):
            u, v, e = _predict(table, shapes, block, k, alleles)
            _keep(terms, k, (u, v, e))
            first, second = first + u * anchor[k], second + v * anchor[k]
            excess += u * anchor[k] * e * anchor[k]
        lifted = second + _descent(alleles, odds)
        inverse = 1.0 / (first * lifted + excess)
        mean = (first * second + excess) * inverse + 1.0
        for k in range(clusters):
            u, v, e = _kept(terms, k)
            ratios[k] = (u * (lifted + e * (anchor[k] + anchor[k])) + first * v) * inverse - mean
            add_to(sums, k * WIDTH, ratios[k])
        for copy in range(2 if len(sums) > clusters else 0):
            for k in range(clusters):
                of_first = _kept(terms, k)[0] / first - 1.0
                ratios[k] = of_first if copy else ratios[k] - of_first
                add_to(sums, (clusters + k) * WIDTH, ratios[k] * ratios[k] * ratios[k])
                for j in range(k + 1):
                    add_to(sums, (2 * clusters + k * (k + 1) // 2 + j) * WIDTH, ratios[k] * ratios[j])
    return is_stored


@inline
def _is_alone(q: Pointer, k: int, clusters: int) -> bool:
    return q[k] > 0 and _sources(q, clusters, stack(0, MAX_CLUSTERS))[1] == 1


@inline
def _odds(inbreeding: float) -> float:
    return inbreeding / (1 - inbreeding)


@kernel
def _log_likelihood(table: Table, room: np.ndarray, row: int, q: Pointer, inbreeding: float) -> float:
    sources = _sources(q, room.shape[1], stack(0, MAX_CLUSTERS))
    product, exponent, odds = splat(1.0), splat(0), _odds(inbreeding)
    for block in range(len(room)):
        alleles, (first, second, excess) = _load_pair(table[1], row, block), _mix(q, sources, _at(room, block))
        likelihood = first * where(alleles[1] < 0, 1.0, second + _descent(alleles, odds)) + excess
        product, exponent = times(product, exponent, where(alleles[0] < 0, 1.0, likelihood))
    return total_logarithm(product, exponent) + table[4][row] * np.log1p(-inbreeding)


@kernel
def log_likelihoods(
    table: Table, shapes: np.ndarray, ancestry: np.ndarray, inbreeding: np.ndarray, room: np.ndarray, totals: np.ndarray
) -> None:
    """Of each sample, if the counts hold none of them. `inbreeding` and `totals` are (samples, any number)."""
    for row in range(len(ancestry)):
        _predict_all(table, shapes, row, room)
        for j in range(totals.shape[1]):
            totals[row, j] = _log_likelihood(table, room, row, pointer(ancestry, row * len(shapes)), inbreeding[row, j])


@inline
def _near_inbreeding(old: float, pairs: int, u: Vector) -> float:
    """A random walk on the angle whose squared sine is F, where its prior is flat. The step's size varies."""
    step = (lanes.lane(u, 0) - 0.5) * 4 * 20 ** lanes.lane(u, 1) / np.sqrt(pairs + 25)
    new = np.sin(np.arcsin(np.sqrt(old)) + step) ** 2
    return new if 0 < new < MAX_INBREEDING else old


@kernel
def sweep(
    table: Table,
    shapes: np.ndarray,
    ancestry: np.ndarray,
    inbreeding: np.ndarray,
    steps: np.ndarray,
    surrogate: np.ndarray,
    prior: np.ndarray,
    sets: np.ndarray,
    cores: np.ndarray,
    slack: float,
    seed: int,
    room: np.ndarray,
    work: np.ndarray,
    totals: np.ndarray,
    by_row: np.ndarray,
) -> None:
    """Draw each sample's ancestry, F and origins, given the others' origins.

    shapes      the parameters of the prior on P, laid out as the counts are
    inbreeding  each sample's F. One that is 0 stays so.
    steps       of each sample's walk. At -1 the sample is passed over.
    surrogate   for each sample, what `walk` takes: the anchor, the scales and the curvature
    prior       (1 or samples, clusters): the parameters of the prior on Q
    cores       the unadmixed members that each cluster must keep
    slack       the part of the surrogate's gain that a move need not make good. Only at 0 is the move exact.
    work        (terms + clusters (clusters + 4) + 1, WIDTH) zeros. `walk` gets a sample in all their lanes.
    totals      (samples, terms): takes each sample's sums
    by_row      (samples, clusters) int32: takes the counts of origins of those that have several sources
    """
    (rows, clusters), terms, state = ancestry.shape, totals.shape[1], stack(splat(0), 4)
    new, spare = stack(np.float32(0), MAX_CLUSTERS), stack(0, MAX_CLUSTERS)
    sums, spread, gains = work[:terms], work[terms:-1], work[len(work) - 1]
    anchor, scales, curvature = spread[:clusters], spread[clusters : 2 * clusters], spread[2 * clusters : -2 * clusters]
    own_prior, walked = spread[-2 * clusters : -clusters], spread[-clusters:]
    streams.start(state, seed)
    for k in range(clusters):
        spare[k] = -cores[k]
        for row in range(rows):
            spare[k] += _is_alone(pointer(ancestry, row * clusters), k, clusters)
    for row in range(rows):
        if steps[row] < 0:
            continue
        q, own, u = pointer(ancestry, row * clusters), inbreeding[row], streams.uniforms(state)
        is_kept = _leave(table, shapes, row, q, pointer(surrogate, row * surrogate.shape[1]), _odds(own), room, sums)
        trust = _DOUBT if lanes.lane(u, 4) < _DOUBTED else 1.0
        for term in range(terms):
            totals[row, term] = lanes.float_total(load(sums, term * WIDTH))
            store(sums, term * WIDTH, splat(totals[row, term] * trust))
        for j in range(surrogate.shape[1]):
            store(spread, j * WIDTH, splat(surrogate[row, j] * (trust if j >= 2 * clusters else 1)))
        is_free = True
        for k in range(clusters):
            store(walked, k * WIDTH, splat(q[k]))
            store(own_prior, k * WIDTH, splat(prior[min(row, len(prior) - 1), k]))
            is_free = is_free and not (spare[k] <= 0 and _is_alone(q, k, clusters))
        own_seed = np.int64(streams.scramble(seed, -2 - row) >> np.uint64(1))
        walk(walked, own_prior, anchor, sums, curvature, scales, sets, steps[row] * is_free, own_seed, gains, True)
        moved, total = False, 0.0
        for k in range(clusters):
            moved, total = moved or walked[k, 0] != q[k], total + walked[k, 0]
        if moved and not is_kept:
            _predict_all(table, shapes, row, room)
        tries_f = own > 0 and lanes.lane(u, 5) < _INBREEDING_TRIES
        height = _log_likelihood(table, room, row, q, own) if moved or tries_f else 0.0
        if moved:
            for k in range(clusters):
                new[k] = walked[k, 0] / total
            gain = _log_likelihood(table, room, row, new, own) - height
            if gain - gains[0] + slack * max(gains[0], 0) > np.log(lanes.lane(u, 3)):
                height += gain
                for k in range(clusters):
                    spare[k] += int(_is_alone(new, k, clusters)) - int(_is_alone(q, k, clusters))
                for k in range(clusters):
                    q[k] = new[k]
        if tries_f:
            proposed = _near_inbreeding(own, table[4][row], u)
            if _log_likelihood(table, room, row, q, proposed) - height > np.log(lanes.lane(u, 2)):
                inbreeding[row] = proposed
        _place(table, room, row, q, _odds(inbreeding[row]), state, pointer(by_row, row * clusters))


@kernel
def lay_out(values: np.ndarray, places: np.ndarray, factor: float, planes: np.ndarray) -> None:
    """Put a shard's (clusters, symbols) values in their places."""
    for k in range(len(values)):
        row, target, at = pointer(values, k * len(places)), pointer(planes, k * planes[0].size), pointer(places, 0)
        for symbol in range(len(places)):
            target[at[symbol]] = row[symbol] * np.float32(factor)
