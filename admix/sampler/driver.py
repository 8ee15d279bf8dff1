"""Runs chains for a fixed length, or until they have converged.

A run is a queue of steps. Whenever the queue is empty, the draws so far decide what comes next. So a run may pause
between any two sweeps, and the numbers do not depend on where it does.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from admix.sampler.chain import Chain
from admix.sampler.posterior import Judge, Posterior
from admix.sampler.state import Pause, Stateful, Values
from admix.sampler.threads import Threads
from admix.sampler.trace import Trace

_PILOT_WINDOWS = 3, 6, 12, 24  # sweeps between adaptations; further ones are each a quarter of all before
_CHECK_GAP = 40  # sweeps, at least
_MIN_RECORDS = 12  # between two decisions
_UNSETTLED_R_HAT = 1.5  # above this, what was kept so far counts as burn-in
_MAX_CAPS = 3
_SLICE_SECONDS = 5.0


class Step(NamedTuple):
    sweeps: int
    record: bool
    adapt: bool = False  # before the first sweep


class Driver(Stateful):
    """`burnin` and `sweeps` are automatic where None. An automatic run ends by `max_sweeps`, converged or not, but
    goes up to three times as far while its diagnostics promise convergence by then.

    Under an automatic burn-in the chains are pilots. They run until they have stopped drifting, and the best one is
    forked into `count` chains, which are scattered around it. `pause` is called every few seconds, with the chains at
    rest.
    """

    schema: ClassVar = {
        "burnin": "burnin",
        "burnt": "burnt",
        "kept": "kept",
        "piloting": "piloting",
        "abandoned": "abandoned",
        "reached": "reached",
    }

    def __init__(
        self,
        chains: Sequence[Chain],
        threads: Threads,
        burnin: int | None = None,
        sweeps: int | None = None,
        *,
        count: int | None = None,
        min_kept: int = 0,
        max_sweeps: int = 10_000,
        aligned: bool = True,
        judge: Judge | None = None,
        progress: Callable[[float, float | None], None] = lambda done, total: None,
    ) -> None:
        self.threads, self.progress, self.aligned, self.count = threads, progress, aligned, count or len(chains)
        self.burnin, self.sweeps, self.min_kept, self.max_sweeps = burnin, sweeps, min_kept, max_sweeps
        self.traces = [Trace(chain, aligned) for chain in chains]
        self.burnt = self.kept = 0  # sweeps of each chain, those of its pilot included
        self.abandoned: list[np.ndarray] = []  # the mean Q of chains that were taken out of a lesser mode
        self.piloting, self.judge = burnin is None, judge
        self.reached: list[bool] = []  # for each pilot, whether it ended in the best mode
        self.done, self.expected = 0, (burnin or 0) + (sweeps or 10 * _CHECK_GAP)  # for the progress bar
        self.plan = _adapting(_PILOT_WINDOWS[:-1] if burnin is None else _doubling(burnin))

    def save(self) -> Values:
        return super().save() | {"plan": list(map(list, self.plan)), "traces": [trace.save() for trace in self.traces]}

    def restore(self, values: Values) -> None:
        first = self.traces[0].chain
        traces = [Trace(first.fork(np.random.default_rng(0)), self.aligned) for _ in values["traces"]]
        for trace, saved in zip(traces, values["traces"], strict=True):
            trace.restore(saved)
        self.traces, self.plan = traces, [Step(*step) for step in values["plan"]]
        super().restore(values)

    def run(self, pause: Pause = lambda: None) -> Posterior:
        length = 1
        while self.plan or self._plan_more():
            step, started = self.plan.pop(0), time.monotonic()
            if step.sweeps > length:
                self.plan.insert(0, Step(step.sweeps - length, step.record))
            self._advance(step._replace(sweeps=min(step.sweeps, length)))
            if step.sweeps >= length:
                length = 1 + int(length * min(8, _SLICE_SECONDS / (time.monotonic() - started + 1e-9)))
            pause()
        return Posterior(self.traces, self.judge)

    def _plan_more(self) -> bool:
        if self.piloting:
            self._steer_pilots()
        elif self.burnin is not None and self.sweeps is not None:
            self.plan = [Step(self.sweeps - self.kept, True)] if self.kept < self.sweeps else []
        elif not self.kept:
            self._keep_more()
        else:
            self._check(Posterior(self.traces, self.judge))
        return bool(self.plan)

    def _steer_pilots(self) -> None:
        if not self.kept or (self._may_settle() and self._pilots_drift()):
            self._settle()
        else:
            posterior = Posterior(self.traces, self.judge)
            self.piloting, self.reached = False, [trace in posterior.orders for trace in self.traces]
            self._fork(posterior, [], self.count)

    def _pilots_drift(self) -> bool:
        """Of all but the best, it matters only whether they may still overtake it."""
        best = Posterior(self.traces, self.judge).best
        return Posterior([best]).is_drifting() or any(
            Posterior([trace]).is_drifting("log_likelihood") for trace in self.traces
        )

    def _may_settle(self) -> bool:
        return self.burnin is None and 5 * self.burnt < self.max_sweeps

    def _settle(self) -> None:
        """What was kept counts as burn-in, and tunes the moves."""
        self._discard()
        window = max(_PILOT_WINDOWS[-1], _MIN_RECORDS * self.traces[0].chain.stride, self.burnt // 4)
        self.plan = [Step(window, True, adapt=True)]

    def _check(self, posterior: Posterior) -> None:
        may_burn = self.burnin is None and 2 * (self.burnt + self.kept) <= self.max_sweeps
        settled = not posterior.others and posterior.diagnostics["r_hat"] <= _UNSETTLED_R_HAT
        if not settled and self._may_settle() and self.kept <= self.burnt and posterior.is_drifting():
            self._settle()
        elif not settled and may_burn:
            if self.kept >= 2 * self.burnt:  # with fewer, a slow walk would pass for a lack of burn-in, or for modes
                self._fork(posterior, list(posterior.orders), len(posterior.others))
            else:
                self._keep_more()
        elif self.sweeps is not None:
            self._discard()
            self.burnin, self.expected = self.burnt, self.burnt + self.sweeps
            self.plan = [Step(self.sweeps, True)]
        elif not (posterior.converged and self.kept >= self.min_kept):
            needed = int(self.kept * np.fmin(posterior.shortfall, 10))
            caps = _MAX_CAPS if needed <= self.kept + self._room(_MAX_CAPS) else 1
            if self._room(caps):
                wanted = min(max(needed, self.min_kept) - self.kept, self._room(caps))
                self.expected = self.burnt + self.kept + wanted
                self._keep_more(caps, min(wanted, self.kept) // 2)

    def _room(self, caps: int) -> int:
        return max(caps * self.max_sweeps - self.kept - (self.burnt if self.burnin is None else 0), 0)

    def _keep_more(self, caps: int = 1, least: int = 0) -> None:
        wanted = max(_CHECK_GAP, _MIN_RECORDS * self.traces[0].chain.stride, self.kept // 8, least)
        self.plan = [Step(max(min(wanted, self._room(caps)), 1), True)]

    def _discard(self) -> None:
        self.burnt, self.kept = self.burnt + self.kept, 0
        for trace in self.traces:
            trace.clear()

    def _fork(self, posterior: Posterior, staying: list[Trace], count: int) -> None:
        """Go back to burn-in, with copies of the best chain in place of all that are not staying."""
        self.abandoned += [trace.mean("ancestry") for trace in posterior.others]
        best = posterior.best.chain
        forks = [Trace(best.fork(rng), self.aligned) for rng in best.rng.spawn(count)]
        self.traces = staying + forks
        list(self.threads.map(lambda trace: trace.chain.scatter(), forks))
        self._discard()
        self.plan = [Step(max(_PILOT_WINDOWS[-1], self.burnt // 4), False, adapt=bool(staying))]

    def _advance(self, step: Step) -> None:
        before = self.done
        self.expected = max(self.expected, self.burnt + self.kept + step.sweeps)
        total = self.done + (self.expected - self.burnt - self.kept) * self.count

        def swept() -> None:
            self.done += 1
            self.progress(self.done, total)

        def advance(trace: Trace) -> None:
            self.threads.delegate(partial(_take_step, step, self.kept), trace, trace.chain.parts.shards, swept=swept)

        list(self.threads.for_chains(len(self.traces)).map(advance, self.traces))
        self.done = before + step.sweeps * len(self.traces)  # a step in another process reports nothing while it runs
        self.progress(self.done, total)
        if step.record:
            self.kept += step.sweeps
        else:
            self.burnt += step.sweeps


def _take_step(step: Step, kept: int, trace: Trace, swept: Callable[[], None] = lambda: None) -> None:
    if step.adapt:
        trace.chain.adapt()
    if step.record and not kept:
        trace.chain.phase = 0
    for sweep in range(kept, kept + step.sweeps):
        trace.chain.sweep()
        if step.record and sweep % trace.chain.stride == 0:
            trace.record()
        swept()


def _doubling(burnin: int) -> list[int]:
    """Windows that end at a sixteenth, an eighth, a quarter and a half of the burn-in, and with it."""
    return np.diff(sorted({0, *(burnin >> shift for shift in range(5))})).tolist()


def _adapting(windows: Sequence[int]) -> list[Step]:
    return [Step(window, False, adapt=number > 0) for number, window in enumerate(windows)]
