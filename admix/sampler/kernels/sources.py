"""What the sparse prior on Q needs to know of it."""

import math

import numpy as np

from admix.runtime.jit import kernel
from admix.sampler.kernels.dirichlet import LOG_FLOOR

_FLOOR = math.exp(LOG_FLOOR)


@kernel
def count_sources(ancestry: np.ndarray, is_free: np.ndarray, if_admixed: np.ndarray, tallies: np.ndarray) -> float:
    """The sum of the logarithms of the free, admixed samples' shares above zero.

    `if_admixed` takes the ancestry of all but the free, unadmixed samples. `tallies` is (3, clusters + 1) zeros. It
    takes each cluster's unadmixed members, the admixed samples that it is a source of, and those of each number of
    sources.
    """
    (rows, clusters), logs = ancestry.shape, 0.0
    for row in range(rows):
        size, product = 0, 1.0
        for k in range(clusters):
            size += ancestry[row, k] > 0
        for k in range(clusters):
            if size > 1 or not is_free[row]:
                if_admixed[row, k] = ancestry[row, k]
            if is_free[row] and ancestry[row, k] > 0:
                tallies[int(size > 1), k] += 1
                product *= max(ancestry[row, k], _FLOOR)
                if product < 1e-200:
                    logs, product = logs + math.log(product), 1.0
        if is_free[row] and size > 1:
            tallies[2, size] += 1
            logs += math.log(product)
    return logs
