"""Runs whose steps are shared with worker processes."""

import subprocess
import sys
import time
from collections import Counter
from itertools import count

import numpy as np
import psutil
import pytest
from same import assert_same

import admix
from admix.execution import pool, worker
from admix.execution.pool import Pool
from admix.execution.worker import Worker
from admix.inference import chains, job
from admix.models.admixture import AdmixtureChain

OPTIONS = {"seed": 1, "burnin": 32, "sweeps": 20, "checkpoint": False}


def genotypes(inbred=False):
    """SNPs and loci of three alleles, which make two shards."""
    rng = np.random.default_rng(1)
    frequencies = np.repeat(rng.uniform(0.05, 0.95, (3, 200)), 12, axis=0)
    calls = (rng.random((36, 200, 2)) < frequencies[..., None]).astype(int)
    calls[::3, :30] *= 2
    if inbred:
        calls[::5, :, 1] = calls[::5, :, 0]
    return admix.read(calls)


@pytest.fixture
def steps(monkeypatch):
    """Workers start at once, and the run waits for them. Yields the worker of each step that one has finished."""
    finished, hire, run = [], Pool._hire, Worker.run

    def hiring(self):
        before = len(self._workers)
        hire(self)
        if len(self._workers) > before:
            self._changed.wait_for(lambda: self._idle or not self._workers)

    def running(self, *task):
        values = run(self, *task)
        finished.append(self)
        return values

    monkeypatch.setattr(pool, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Pool, "_hire", hiring)
    monkeypatch.setattr(Worker, "run", running)
    before = set(psutil.Process().children())
    yield finished
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("kind", ["collapsed", "inbred", "many samples"])
def test_a_worker_changes_no_bit_and_gets_each_shard_once(kind, steps, monkeypatch):
    if kind == "many samples":
        monkeypatch.setattr(chains, "_MAX_COLLAPSED_SAMPLES", 10)
    packed, pack, data = Counter(), worker.pack, genotypes(kind == "inbred")
    monkeypatch.setattr(worker, "pack", lambda value, *names: packed.update([type(value)]) or pack(value, *names))
    assert_same(*(admix.run(data, 3, threads=threads, **OPTIONS) for threads in (2, 1)))
    assert len(steps) > 4 and len(set(steps)) == 1
    assert [times for kind, times in packed.items() if kind.__name__.endswith("Shard")] == [1, 1]


@pytest.mark.parametrize("collapsed", [True, False])
def test_a_scan_keeps_to_its_cores_and_changes_no_bit(collapsed, steps, monkeypatch):
    if not collapsed:  # as with more data, which has several threads besides
        monkeypatch.setattr(chains, "_MAX_COLLAPSED_SAMPLES", 10)
        monkeypatch.setattr(job, "_MIN_COPIES_FOR_THREADS", 0)
    monkeypatch.setattr(chains, "_CAP_BOUNDS", (100, 100))
    options = {"k": [2, 3, 4], "seed": 1, "checkpoint": False}
    expected = admix.scan(genotypes(), threads=1, **options)
    sweeping, crowds, sweep = [], [], AdmixtureChain.sweep

    def counted(chain):
        sweeping.append(chain)
        crowds.append(len(sweeping))
        sweep(chain)
        sweeping.remove(chain)

    monkeypatch.setattr(AdmixtureChain, "sweep", counted)
    assert_same(admix.scan(genotypes(), threads=2, **options), expected)
    assert len(steps) > 4 and len(set(steps)) == 1
    assert set(crowds[len(crowds) // 2 :]) == {1}  # here, beside the worker


def test_the_step_of_a_worker_that_dies_is_taken_here(steps, monkeypatch):
    ask, asked = Worker.ask, count(1)

    def asking(self, request):
        if next(asked) == 3:
            self._process.kill()
        return ask(self, request)

    monkeypatch.setattr(Worker, "ask", asking)
    assert_same(*(admix.run(genotypes(), 3, threads=threads, **OPTIONS) for threads in (2, 1)))
    assert len(steps) == 2 and next(asked) == 4


@pytest.mark.parametrize("fault", ["no Python", "no admix"])
def test_a_run_goes_on_if_no_worker_can_start(fault, steps, monkeypatch, tmp_path):
    if fault == "no Python":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    else:
        monkeypatch.setattr(worker, "__name__", "admix.missing")
    assert_same(*(admix.run(genotypes(), 3, threads=threads, **OPTIONS) for threads in (2, 1)))
    assert not steps


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2, "chains": 1}, {"threads": 2, "method": "ml"}])
def test_no_process_starts_that_would_have_no_work(options, steps, monkeypatch):
    started = []
    monkeypatch.setattr(pool, "Worker", started.append)
    admix.run(genotypes(), 3, **OPTIONS | options)
    assert not started


def test_an_interrupted_scan_resumes_to_the_same_bits(steps, monkeypatch, tmp_path):
    save, options = admix.Checkpoint._save, OPTIONS | {"k": [2, 3]}

    def saving(*args):
        saved = save(*args)
        if len(steps) > 5:
            raise KeyboardInterrupt
        return saved

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(admix.Checkpoint, "_save", saving)
        admix.scan(genotypes(), threads=2, **options | {"checkpoint": admix.Checkpoint(tmp_path, every=0)})
    assert list(tmp_path.glob("*.chains.stage"))
    found = admix.scan(genotypes(), threads=1, resume=True, **options | {"checkpoint": tmp_path})
    assert_same(found, admix.scan(genotypes(), threads=1, **options))


UNGUARDED = """
import admix
from admix.execution.worker import Worker

def asking(self, request, ask=Worker.ask):
    print(flush=True)
    return ask(self, request)

Worker.ask = asking
admix.run(admix.simulate(30, 200, 3, seed=1).genotypes, 3, burnin=10**8, sweeps=10, threads=2, checkpoint=False)
"""


def test_a_worker_ends_when_its_script_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    with psutil.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            (child,) = process.children()
        finally:
            process.kill()
    deadline = time.monotonic() + 60
    while is_alive(child):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(process):
    """An orphan stays a zombie where the first process collects none, as in a container."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
