"""Whole studies as users run them: a process on two cores, with its figures and report, beside the peers.

    python benchmarks/study.py [NAME ...] [--seeds 3] [--release PATH] [--release-seeds 1] [--method ml] [--no-peers]
                               [--limit SECONDS]

PATH is a checkout of another release, such as 0.1.0, which is run on the same files. Kernels are compiled beforehand,
except for "first". STRUCTURE is timed over a few sweeps, and scaled to the 30,000 that it ships with, and to 4 runs at
each K of a scan. fastmixture2 cross-validates a scan with five folds. Generated inputs are drawn from --data-seed.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cases
import numpy as np
import psutil
from common import ADMIX, DATA, STRUCTURE_SWEEPS, aligned, peer, structure_sweep_seconds, table, timed, write_varying
from resequencing import resequenced

import admix

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "genotypes.vcf"
GENOMES = DATA / "1kg-phase3" / "1kg_2504x23770.bed"
TO_SIX = range(1, 7)
COMPILING = "--burnin", 32, "--sweeps", 1, "--chains", 1


def structure(program, path, ks, folder):
    genotypes = admix.read(path)
    sweeps = sum(structure_sweep_seconds(program, genotypes, k, 6 / len(ks)) for k in ks)
    return sweeps * STRUCTURE_SWEEPS * (4 if len(ks) > 1 else 1)


def fastmixture2(program, path, ks, folder):
    write_varying(path, folder / "varying.bed")
    options = ["--bfile", "varying", "--threads", 2, "--seed", 1, "--out", "peer", *["--cv", 5] * (len(ks) > 1)]
    return sum(timed([program, *options, "--K", k], folder) for k in ks)


def bcftools(program, path, ks, folder):
    return timed([program, "view", "--output", os.devnull, path])


def case(name, suffix):
    return lambda folder, seed: cases.load(name, seed).genotypes.save(folder / f"in.{suffix}")[0]


def simulated(suffix, *shape, **options):
    return lambda folder, seed: admix.simulate(*shape, seed=seed, **options).save(folder / f"in.{suffix}")[0]


class Study(NamedTuple):
    source: Path | Callable  # or what writes it, from a folder and a seed
    ks: range | list[int]
    peer: Callable | None = None  # named as its program
    options: tuple = ()
    in_release: bool = True


STUDIES = {
    "example": Study(EXAMPLE, TO_SIX),
    "nested": Study(
        EXAMPLE.with_name("nested.vcf"), TO_SIX, None, ("--popmap", EXAMPLE.with_name("nested.csv")), False
    ),
    "FIN-TSI-YRI": Study(case("FIN-TSI-YRI", "bed"), range(1, 6)),
    "kingfisher": Study(DATA / "kingfisher-stacks" / "todi.unlinked.85.vcf.gz", TO_SIX, structure),
    "boxturtle": Study(DATA / "boxturtle-ipyrad" / "phylogen_subset3K.vcf.gz", TO_SIX),
    "rad-dropout": Study(case("rad-dropout", "vcf"), TO_SIX, in_release=False),
    "rad-batches": Study(case("rad-batches", "vcf"), TO_SIX),
    "1kg-phase3": Study(GENOMES, TO_SIX, fastmixture2, in_release=False),
    "hapmap3": Study(DATA / "hapmap3" / "hapmap3.bed", [3], structure),
    "hgdp-377": Study(DATA / "hgdp-377" / "hgdp_1066x377.stru", [5], structure),
    "resequencing": Study(lambda folder, seed: resequenced(seed=seed)[0], TO_SIX, bcftools, in_release=False),
    "600x5000": Study(simulated("bed", 600, 5000, 30, alpha=0.02, fst=0.2), [30]),
    "100000x200": Study(simulated("bed", 100_000, 200, 3), [3]),
    "30x2000000": Study(simulated("bed", 30, 2_000_000, 3), [3], in_release=False),
    "missing": Study(simulated("vcf", 300, 20_000, 3, missing=0.6), [3]),
    "tetraploid": Study(simulated("vcf", 200, 10_000, 3, ploidy=4), [3]),
    "first": Study(EXAMPLE, [3]),  # the first run after installing
}


def peak_megabytes(task):
    """The most that the processes which a task starts hold together. Watching slows them, so no such run is timed."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(task)
        while not wait([running], 0.05).done:
            with suppress(psutil.Error):
                peak = max(peak, sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))
    running.result()
    return peak / 1e6


def spread(times):
    return f"{np.median(times):.1f} s" + f" ({min(times):.1f} to {max(times):.1f})" * (len(times) > 1)


def outcome(study, results):
    """The chosen K, the fits that converged, and how far the first and the last seed differ."""
    if not results:
        return "", "", ""
    summaries = [json.loads((each / "summary.json").read_text()) for each in results]
    chosen = sorted({summary.get("best_k") or study.ks[0] for summary in summaries})
    converged = [fit["converged"] for summary in summaries for fit in summary["fits"].values() if fit["supported"]]
    first, last = (np.loadtxt(results[end] / f"K{chosen[0]}.Q") for end in (0, -1))
    gap = f"{np.nanstd(first - aligned(last, first)):.4f}" * (len(results) > 1)
    return ", ".join(map(str, chosen)), f"{sum(converged)} of {len(converged)}", gap


def measure(name, given, folder):
    study = STUDIES[name]
    path = study.source(folder, given.data_seed) if callable(study.source) else study.source
    command = [*ADMIX, "run", path, "--k", ",".join(map(str, study.ks)), "--method", given.method, *study.options]

    def run(checkout, seed, *options):
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if name == "first" else {}
        arguments = [*command, "--threads", 2, "--seed", seed, "--out", seed, "--force", *options]
        return timed(arguments, folder, given.limit, PYTHONPATH=str(checkout), **cache)

    def runs(checkout, count):
        run(checkout, 0, "--no-plots", *COMPILING * (given.method == "gibbs"))
        return [run(checkout, seed) for seed in range(1, count + 1)]

    times = runs(ROOT, given.seeds)
    ours, limit = np.median(times), f"over {given.limit or 0:.0f} s"
    row = [name, "-".join(map(str, sorted({study.ks[0], study.ks[-1]}))), spread(times) if ours < np.inf else limit]
    row += [f"{peak_megabytes(lambda: run(ROOT, 1)):,.0f} MB" if given.memory else ""]
    row += outcome(study, [folder / str(seed) for seed, seconds in enumerate(times, 1) if seconds < np.inf])
    beside = {}
    if given.release and study.in_release:
        beside["the release"] = np.median(runs(given.release.resolve(), given.release_seeds))
    if study.peer and not given.no_peers and (program := peer(study.peer.__name__)):
        beside[study.peer.__name__] = study.peer(program, path, study.ks, folder)
    cells = (
        f"{who}, "
        + (f"{seconds:,.1f} s" + f" ({seconds / ours:,.2f}x)" * int(ours < np.inf) if seconds < np.inf else limit)
        for who, seconds in beside.items()
    )
    return *row, "; ".join(cells)


def rows(given):
    for name in given.names or STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(name, given, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", choices=STUDIES, metavar="NAME", help=", ".join(STUDIES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--release", type=Path, metavar="PATH")
    parser.add_argument("--release-seeds", type=int, default=1)
    parser.add_argument("--data-seed", type=int, default=1)
    parser.add_argument("--method", choices=["gibbs", "ml"], default="gibbs")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--memory", action="store_true", help="run once more, for the peak memory")
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="stop a run of either release then")
    header = ["Data", "K", "admix, median", "Memory", "Chosen K", "Converged", "Two seeds' Q differ by", "Beside"]
    table(header, rows(parser.parse_args()))
