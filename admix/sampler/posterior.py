"""Several chains' traces as one posterior: sorted into modes, aligned, pooled and diagnosed."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from admix.sampler.alignment import match, same_mode
from admix.sampler.convergence import bulk_ess, mean_ess, r_hat
from admix.sampler.trace import Trace, reordered

MAX_R_HAT = 1.1
MIN_EFFECTIVE_DRAWS = 40
# Q's Monte Carlo error must be below one of these: an amount, and a fraction of its posterior deviation.
SMALL_ERROR, SMALL_RELATIVE_ERROR = 0.001, 0.07
MAX_ERROR = 0.008  # however wide the posterior, so that two seeds agree within 0.02
_ENTRIES_WATCHED = 256  # of Q
_MIN_DRAWS = 8  # per chain, for any diagnosis


Judge = Callable[[list[np.ndarray], list[np.ndarray | None]], int]  # the best of mean Qs, with their `Trace.sources`


class Posterior:
    """The chains that share the best mode. `others` are the rest.

    A `judge` is given the modes with the likeliest first. Without one, the likelihood decides.
    """

    def __init__(self, traces: Sequence[Trace], judge: Judge | None = None) -> None:
        self._gather(traces, max(traces, key=lambda trace: float(trace.mean("log_likelihood"))))
        if judge and self.others:
            modes = [self.best, *self.others]
            best = judge([trace.mean("ancestry") for trace in modes], [trace.sources() for trace in modes])
            self._gather(traces, modes[best])

    def _gather(self, traces: Sequence[Trace], best: Trace) -> None:
        self.best = best
        reference, variance = self.best.mean("ancestry"), self.best.variance()
        self.orders: dict[Trace, np.ndarray] = {}
        self.others: list[Trace] = []
        for trace in traces:
            order = match(reference, trace.mean("ancestry")) if trace.aligned else np.arange(reference.shape[1])
            if same_mode(reference, trace.mean("ancestry")[:, order], variance + trace.variance()[:, order]):
                self.orders[trace] = order
            else:
                self.others.append(trace)

    def reorder(self, order: np.ndarray) -> None:
        self.orders = {trace: own[order] for trace, own in self.orders.items()}

    def mean(self, name: str) -> np.ndarray:
        return np.mean([self._aligned(trace, name, trace.mean(name)) for trace in self.orders], axis=0)

    def draws(self, name: str) -> np.ndarray:
        """(chains, draws, ...)"""
        return np.stack([self._aligned(trace, name, np.array(trace.draws[name])) for trace in self.orders])

    def _aligned(self, trace: Trace, name: str, values: np.ndarray) -> np.ndarray:
        return reordered(name, values, self.orders[trace]) if trace.sums[name].ndim else values

    def mean_frequencies(self) -> list[np.ndarray]:
        """For each shard, (clusters, symbols)."""
        chains = ([shard[order] for shard in trace.part_means("frequencies")] for trace, order in self.orders.items())
        return [np.mean(shards, axis=0) for shards in zip(*chains, strict=True)]

    def ln_prob_data(self) -> float:
        """STRUCTURE's estimate: the log-likelihood's mean, less half its variance."""
        means = np.array([trace.mean("log_likelihood") for trace in self.orders])
        squares = sum(trace.squares for trace in self.orders) + self.best.count * len(means) * means.var()
        return float(means.mean() - squares / max(self.best.count * len(means) - 1, 1) / 2)

    def summaries(self, *names: str) -> np.ndarray:
        """(chains, draws, columns): of those named, or of all."""
        summaries = [self.draws(name) for name in names or self.best.summaries()]
        return np.concatenate([draws.reshape(*draws.shape[:2], -1) for draws in summaries], axis=2)

    def is_drifting(self, *names: str) -> bool:
        """Whether a summary has gone further, in all chains together, than a random walk of its steps would."""
        draws = self.summaries(*names)
        edge = -(-draws.shape[1] // 4)
        gone = (draws[:, -edge:] - draws[:, :edge]).mean(axis=1).sum(axis=0)
        return bool((gone**2 > (np.diff(draws, axis=1) ** 2).sum(axis=(0, 1)) + 1e-12).any())

    @property
    def converged(self) -> bool:
        return self.diagnostics["r_hat"] <= MAX_R_HAT and self.shortfall <= 1

    @property
    def shortfall(self) -> float:
        """About how many times the present draws it takes to have enough effective ones, and a small enough error."""
        found = self.diagnostics
        allowed = min(max(SMALL_ERROR, SMALL_RELATIVE_ERROR * found["posterior_deviation"]), MAX_ERROR)
        return max(MIN_EFFECTIVE_DRAWS / found["effective_draws"], (found["monte_carlo_error"] / allowed) ** 2)

    @cached_property
    def diagnostics(self) -> dict[str, float]:
        """The worst R-hat and effective size among the directions that mix most slowly, and Q's Monte Carlo error.

        Those directions are the clusters' mean shares, the priors' parameters and the log-likelihood. Of Q's single
        entries, which are many, it is the 99th percentile that counts. The error is a root mean square.
        """
        if len(self.best.draws["ancestry"]) < _MIN_DRAWS:
            return dict.fromkeys(["r_hat", "effective_draws", "monte_carlo_error", "posterior_deviation"], np.nan)
        summaries = self.summaries()
        r_hats, sizes = r_hat(summaries), bulk_ess(summaries)
        entries = self._watched_entries()
        entry_r_hats, entry_sizes = r_hat(entries), mean_ess(entries)
        variances = entries.var(axis=(0, 1), dtype=np.float64)
        return {
            "r_hat": float(max(r_hats.max(), np.quantile(entry_r_hats, 0.99))),
            "effective_draws": float(min(sizes.min(), entries[:, :, 0].size * self.best.thinning)),
            "monte_carlo_error": float(np.sqrt(np.mean(variances / entry_sizes))),
            "posterior_deviation": float(np.sqrt(variances.mean())),
        }

    def _watched_entries(self) -> np.ndarray:
        rows, clusters = self.best.chain.ancestry.shape
        step = -(-rows * clusters // _ENTRIES_WATCHED)
        chains = [
            np.array([q[::step] for q in trace.draws["ancestry"]])[..., order] for trace, order in self.orders.items()
        ]
        return np.reshape(chains, (len(chains), len(chains[0]), -1))
