"""The model with an origin for each observation: admixture, and LDA."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from admix.models.chain import ModelChain, ObservationModel
from admix.models.priors.ancestry import AncestryPrior
from admix.models.priors.frequencies import FrequencyPrior
from admix.sampler.parts import Part, Parts
from admix.sampler.simd.streams import draw_seed
from admix.sampler.state import Stateful


class Move(Stateful, ABC):
    """An update of Q, or of Q and P, with the origins summed out. `key` is its name in a checkpoint."""

    key: ClassVar[str]
    by_row: np.ndarray  # (rows, clusters): the counts of origins, if it draws them

    @abstractmethod
    def __call__(self, chain: AdmixtureChain) -> None: ...

    @abstractmethod
    def adapt(self, chain: AdmixtureChain) -> None: ...

    def forget(self) -> None:
        """Whatever it knows of the present Q and P."""

    def scatter(self, chain: AdmixtureChain) -> None:
        """This move's part of `Chain.scatter`."""


class AdmixtureChain(ModelChain):
    """Algorithm 2 of Pritchard, Stephens and Donnelly (2000). It starts from `ancestry` and the P in `parts`.

    A `collapsed` move takes the place of the draw of the origins. P is then drawn only in the first sweep of a stride.
    """

    schema: ClassVar = ModelChain.schema | {
        "moves": "moves",
        "log_likelihoods": "log_likelihoods",
        "collapsed": "collapsed",
    }
    ancestry_prior: AncestryPrior

    def __init__(
        self,
        rng: np.random.Generator,
        parts: Parts,
        ancestry: np.ndarray,
        ancestry_prior: AncestryPrior,
        frequency_prior: FrequencyPrior,
        moves: Sequence[Move] = (),
        observations: ObservationModel | None = None,
        stride: int = 1,
        prior_updates: int = 1,
        collapsed: Move | None = None,
    ) -> None:
        super().__init__(rng, parts, ancestry_prior, frequency_prior, observations, stride, prior_updates)
        self.ancestry, self.moves = np.ascontiguousarray(ancestry, np.float32), {move.key: move for move in moves}
        self.collapsed = collapsed
        self.log_likelihoods: np.ndarray | None = None  # by row, if a move has left them known

    def sweep(self) -> None:
        self.observations.before_sweep(self)
        if self.collapsed:
            self.collapsed(self)
        counts = self.collapsed.by_row if self.collapsed else self.parts.total(_draw_origins, self.ancestry)
        if self.settling:
            self.frequency_prior.settle(self.parts)
        for min_step in self.steps():
            self.frequency_prior.update(self.parts, self.rng, min_step)
            self.ancestry_prior.update(counts, self.rng, min_step)
        if not (self.phase and self.collapsed):
            self.parts.each(self.frequency_prior.draw)
        self.ancestry = self.ancestry_prior.draw(counts, self.rng)
        self.log_likelihoods = None
        for move in () if self.phase else self.moves.values():
            move(self)
        self.phase = (self.phase + 1) % self.stride
        self.observations.after_sweep(self)

    @property
    def is_recorded(self) -> bool:
        """Whether the last sweep was the first of a stride."""
        return self.phase == 1 % self.stride

    def move_to(self, ancestry: np.ndarray, frequencies: Sequence[np.ndarray]) -> None:
        super().move_to(ancestry, frequencies)
        if self.collapsed:
            self.collapsed.forget()

    def adapt(self) -> None:
        super().adapt()
        if self.collapsed:
            self.collapsed.adapt(self)
        for move in reversed(self.moves.values()):  # a move may build on the tuning of a later one
            move.adapt(self)

    def scatter(self) -> None:
        super().scatter()
        for move in self.moves.values():
            move.scatter(self)

    def row_log_likelihoods(self) -> np.ndarray:
        if self.log_likelihoods is None:
            self.log_likelihoods = self.parts.total(log_likelihoods, self.ancestry)
        return self.log_likelihoods

    def log_likelihood(self) -> float:
        return float(self.row_log_likelihoods().sum()) + self.observations.log_likelihood


def _draw_origins(part: Part, ancestry: np.ndarray) -> np.ndarray:
    by_row, part.counts = part.shard.origins(ancestry, part.frequencies, draw_seed(part.rng))
    return by_row


def log_likelihoods(part: Part, ancestry: np.ndarray) -> np.ndarray:
    return part.shard.log_likelihoods(ancestry, part.frequencies)
