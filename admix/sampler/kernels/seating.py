"""What the clusters' counts say of their ancestors' frequencies, as counts again (Teh et al. 2006).

Let a node be Dirichlet(s p), with p its parent's frequencies. With the node integrated out, its n copies of a symbol
seat themselves one by one, and copy i opens a new table with probability s p / (s p + i). Given the tables, the
likelihood of p is that of one observation for each. So every node of a tree has a Dirichlet conditional.
"""

import numpy as np

from admix.runtime.jit import inline, kernel
from admix.sampler.kernels.snp_origins import GOLDEN
from admix.sampler.simd import lanes, streams
from admix.sampler.simd.arrays import load_before, store_before
from admix.sampler.simd.elementary import log, log_near_one
from admix.sampler.simd.lanes import WIDTH, Pointer, Vector, bits, pointer, smaller, splat, stack, where

# Of many copies, those past this many times the shape seldom open a table, and are not visited one by one.
_MANY, _SPARSE = 64.0, 5.0


@inline
def _opens(words: Vector, shape: Vector, seated: Vector, copies: Vector) -> Vector:
    return where((streams.to_uniforms(words) * (shape + seated) < shape) & (seated < copies), 1.0, 0.0)


@inline
def _opened(state: Pointer, shape: Vector, seated: Vector, copies: Vector) -> Vector:
    """By the next two copies."""
    words = streams.next_words(state)
    return _opens(words, shape, seated, copies) + _opens(words * GOLDEN, shape, seated + 1.0, copies)


@kernel
def add_tables(
    counts: np.ndarray,
    inner: np.ndarray,
    parents: np.ndarray,
    strengths: np.ndarray,
    seed: int,
    tables: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Draw each node's tables from the leaves up, and add them to its parent's row of `tables`.

    `counts` is (leaves, symbols). `inner` has the other nodes' frequencies, and `tables` is shaped like it. `totals`
    takes what each node seated.
    """
    leaves, symbols = counts.shape
    state, other = stack(splat(0), 4), stack(splat(0), 4)  # one stream alone would keep the processor waiting
    streams.start(state, seed)
    streams.start(other, seed ^ GOLDEN)
    for node in range(len(parents)):
        own = pointer(counts, node * symbols) if node < leaves else pointer(tables, (node - leaves) * symbols)
        above, total = (parents[node] - leaves) * symbols, splat(0.0)
        for at in range(0, symbols, WIDTH):
            copies, shape = (
                load_before(own, at, symbols),
                load_before(pointer(inner, above), at, symbols) * strengths[node],
            )
            total += where(lanes.lane_numbers() < symbols - at, copies, 0.0)
            opened, seated = where(copies > 0.0, 1.0, 0.0), splat(1.0)
            crowded = smaller(copies, shape * _SPARSE) if bits(copies > _MANY) else copies
            while bits(seated < crowded):
                opened += _opened(state, shape, seated, copies) + _opened(other, shape, seated + 2.0, copies)
                seated += 4.0
            while bits(seated < copies):
                # Skip to the next copy that would open a table at the present chance, which only falls, and thin.
                bound = shape + seated
                scale = 1.0 / log_near_one(smaller(shape / bound, 0.25) * -1.0 - 1e-30)
                for _ in range(3):
                    words = streams.next_words(state)
                    skipped = smaller(log(streams.to_uniforms(words)) * scale, copies)
                    seated += lanes.to_floats(lanes.truncate(skipped))
                    opens = (streams.to_uniforms(words * GOLDEN) * (shape + seated) < bound) & (seated < copies)
                    opened, seated = opened + where(opens, 1.0, 0.0), seated + 1.0
            store_before(pointer(tables, above), at, symbols, load_before(pointer(tables, above), at, symbols) + opened)
        totals[node] = lanes.float_total(total)
