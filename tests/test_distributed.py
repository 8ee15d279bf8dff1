import importlib
import itertools
import logging
import socket
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from same import assert_same

import admix
from admix import AdmixError, Checkpoint
from admix.cli import main
from admix.sampler.shards import sets as shard_set
from admix.sampler.threads import add_by_halves

pytest.importorskip("distributed")

from cluster import Loopback

from admix.execution.dask import link, remote, worker
from admix.execution.dask.clients import client_of, connected
from admix.execution.wire import pack, unpack

SHORT = {"burnin": 30, "sweeps": 10, "chains": 2, "seed": 1}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with Loopback(tmp_path_factory.mktemp("dask")) as loopback:
        yield loopback.start()


@pytest.fixture
def cluster(started, monkeypatch):
    """Small data is cut into six shards here, so that sums have an order to get wrong."""
    monkeypatch.setattr(shard_set, "_MAX_ROWS", 64)
    started.fill(2)
    return started


@pytest.fixture(scope="module")
def genotypes():
    return admix.simulate(24, 192, 2, fst=0.3, missing=0.05, seed=1).genotypes


def on_call(monkeypatch, number, action):
    """Act just before the client's n-th wait for workers. Returns a list that tells whether it came to that."""
    wait, count, done = link.Link.wait, itertools.count(), []

    def waiting(*args):
        if len(args) > 2 and next(count) == number:
            done.append(action())
        return wait(*args)

    monkeypatch.setattr(link.Link, "wait", waiting)
    return done


@pytest.mark.parametrize("spread", ["tasks", "shards"])
@pytest.mark.parametrize(
    "options",
    [
        SHORT | {"alpha": "shared"},
        SHORT | {"burnin": None, "sweeps": 1, "chains": 1, "model": "no-admixture"},
        SHORT | {"burnin": 3, "model": "linkage", "recombination_rate": 1},
        {"method": "ml", "seed": 1},
    ],
)
def test_a_cluster_gives_the_local_numbers(cluster, genotypes, spread, options):
    found = admix.run(genotypes, 2, client=cluster.client, spread=spread, **options)
    assert_same(found, admix.run(genotypes, 2, **options))


@pytest.mark.parametrize("spread", ["auto", "shards"])
def test_a_scan_gives_the_local_numbers(cluster, genotypes, spread):
    options = SHORT | {"burnin": 3, "sweeps": 3}
    found = admix.scan(genotypes, [1, 2], client=cluster.client, spread=spread, **options)
    assert_same(found, admix.scan(genotypes, [1, 2], **options))


@pytest.mark.parametrize(("spread", "moment"), [("shards", 400), ("tasks", 10)])
def test_a_worker_killed_midway_changes_nothing(cluster, genotypes, monkeypatch, caplog, spread, moment):
    monkeypatch.setattr(remote, "_JOURNAL_BYTES", 20_000)
    killed = on_call(monkeypatch, moment, cluster.kill_worker)
    with caplog.at_level(logging.INFO, "admix"):
        found = admix.run(genotypes, 2, client=cluster.client, spread=spread, **SHORT)
    assert killed and ("A worker is lost" in caplog.text) == (spread == "shards")
    assert_same(found, admix.run(genotypes, 2, **SHORT))


@pytest.mark.parametrize("spread", ["tasks", "shards"])
def test_a_checkpoint_goes_from_a_cluster_to_one_machine_and_back(
    cluster, genotypes, tmp_path, monkeypatch, caplog, spread
):
    def saving(checkpoint, stage, *args):
        saved = save(checkpoint, stage, *args)
        if stage == "K2.chains" and next(count) % 3 == 0:
            raise KeyboardInterrupt
        return saved

    save, count, expected = Checkpoint._save, itertools.count(1), admix.run(genotypes, 2, **SHORT)
    monkeypatch.setattr(Checkpoint, "_save", saving)
    for breaks, client in enumerate([cluster.client, None] * 20):
        try:
            options = {"checkpoint": Checkpoint(tmp_path, every=0), "resume": breaks > 0}
            options["spread"] = spread if client else "auto"
            found = admix.run(genotypes, 2, client=client, **options, **SHORT)
            break
        except KeyboardInterrupt:
            pass
    assert breaks >= 2 and "checkpoint" not in caplog.text and "cannot be used" not in caplog.text
    assert_same(found, expected)


def test_the_traffic_of_a_sweep_does_not_grow_with_the_loci_and_workers_keep_nothing(cluster, monkeypatch):
    def traffic(loci, sweeps):
        monkeypatch.setattr(shard_set, "_MAX_ROWS", loci // 2)  # four shards
        genotypes = admix.simulate(24, loci, 2, fst=0.3, seed=1).genotypes
        admix.run(genotypes, 2, client=cluster.client, spread="shards", burnin=0, sweeps=sweeps, chains=1, seed=1)
        return closed[-1]["calls"]

    closed, close = [], link.Link.close
    monkeypatch.setattr("admix.inference.chains._MAX_COLLAPSED_SAMPLES", 0)  # as for many: that pass takes one machine
    monkeypatch.setattr(link.Link, "close", lambda self: (closed.append(self.traffic), close(self)))
    few, many = (traffic(loci, 12) - traffic(loci, 2) for loci in (256, 4096))
    assert few > 0 and many == pytest.approx(few, rel=0.01)
    assert closed[-1]["shards"] < 4000 * 100
    assert not any(cluster.client.run(lambda: len(sys.modules["admix.execution.dask.worker"]._hosts)).values())


def test_workers_forget_a_client_that_has_vanished_and_no_other(cluster):
    def sessions(seconds):
        module = importlib.import_module("admix.execution.dask.worker")
        module._WATCH_SECONDS = seconds
        return len(module._hosts)

    cluster.client.run(sessions, 0.02)
    with connected(cluster.client, 1):
        with client_of(cluster.address) as other:
            link.Link(other).workers()
        while max(cluster.client.run(sessions, 0.02).values()) > 1:
            time.sleep(0.02)
        time.sleep(0.1)
        assert list(cluster.client.run(sessions, 30).values()) == [1, 1]


def test_uncollapsed_topics_are_those_of_one_machine(cluster, monkeypatch):
    counts = np.random.default_rng(1).poisson(0.5, (40, 30))
    options = {"sampler": "uncollapsed", "n_shards": 5, "max_iter": 30, "doc_topic_prior": "shared", "random_state": 1}
    killed = on_call(monkeypatch, 25, cluster.kill_worker)
    found, expected = admix.LDA(3, **options).fit(counts, client=cluster.client), admix.LDA(3, **options).fit(counts)
    assert killed
    for name in ("components_", "doc_topic_", "doc_topic_prior_", "log_likelihoods_"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    with pytest.raises(AdmixError, match="uncollapsed"):
        admix.LDA(3).fit(counts, client=cluster.client)


def test_the_command_takes_an_address(cluster, tmp_path):
    admix.simulate(24, 192, 2, seed=1).save(tmp_path / "in.bed")
    arguments = ["run", str(tmp_path / "in.bed"), "--k", "2", "--method", "ml", "--seed", "1", "--no-plots", "--out"]
    for out, more in (("here", []), ("there", ["--scheduler", cluster.address])):
        assert CliRunner().invoke(main, [*arguments, str(tmp_path / out), *more], catch_exceptions=False).exit_code == 0
    assert_same(admix.load(tmp_path / "there"), admix.load(tmp_path / "here"))


def test_what_is_missing_is_named(cluster, genotypes, monkeypatch):
    with pytest.raises(AdmixError, match="client must be"):
        admix.run(genotypes, 2, client=8786)
    monkeypatch.setattr(worker, "WIDTH", 4)
    with pytest.raises(AdmixError, match="AVX-512"):
        admix.run(genotypes, 2, client=cluster.client)
    monkeypatch.setattr(link, "__version__", "9.9")
    with pytest.raises(AdmixError, match=r"has admix .*; install version 9\.9"):
        admix.run(genotypes, 2, client=cluster.client)
    monkeypatch.setattr("admix.execution.dask.clients._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(AdmixError, match="cannot reach a scheduler"):
        deaf.bind(("127.0.0.1", 0))
        admix.run(genotypes, 2, client=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(AdmixError, match=r"pip install 'dask\[distributed\]'"):
        admix.run(genotypes, 2, client=cluster.address)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_sums_have_the_same_brackets_wherever_the_parts_lie(homes):
    class Term(str):
        def __add__(self, other):
            return Term(f"({self} {other})")

    sums = {}
    for home in set(homes):
        places = [place for place, own in enumerate(homes) if own == home]
        terms = map(Term, places)
        sums |= {span: add_by_halves(terms, span[1]) for span in worker.whole_spans(set(places), 0, len(homes))}
    assert remote._add_spans(sums, 0, len(homes)) == add_by_halves(map(Term, range(len(homes))), len(homes))


def test_a_view_travels_with_its_order_of_axes():
    view = np.arange(40.0).reshape(4, 10).T[:7]
    np.testing.assert_array_equal(unpack(pack(view)), view)
    assert unpack(pack(view)).flags.f_contiguous
