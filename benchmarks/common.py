"""What the benchmarks share: the data, the peers, timing, and tables.

Peers are looked for on PATH. A benchmark says which are absent, and gives our own figures all the same.
"""

import logging
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

import admix
from admix.data.genotypes import Genotypes
from admix.prepare.filters import count_alleles
from admix.sampler.alignment import match

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ADMIX = [sys.executable, "-m", "admix"]
STRUCTURE_SWEEPS = 30_000  # as it ships
_SLOWING = "OPENBLAS_", "PYTHONDONTWRITEBYTECODE"  # variables of the environment
_STRUCTURE_SETTINGS = {
    "LABEL": 0,
    "POPDATA": 0,
    "POPFLAG": 0,
    "LOCDATA": 0,
    "PHENOTYPE": 0,
    "EXTRACOLS": 0,
    "MARKERNAMES": 0,
    "MAPDISTANCES": 0,
    "ONEROWPERIND": 0,
    "MISSING": -9,
    "NOADMIX": 0,
    "LINKAGE": 0,
    "USEPOPINFO": 0,
    "LOCPRIOR": 0,
    "LOCISPOP": 0,
    "FREQSCORR": 1,
    "ONEFST": 0,
    "FPRIORMEAN": 0.01,
    "FPRIORSD": 0.05,
    "INFERALPHA": 1,
    "POPALPHAS": 0,
    "ALPHA": 1.0,
    "UNIFPRIORALPHA": 1,
    "ALPHAMAX": 10.0,
    "ALPHAPROPSD": 0.025,
    "INFERLAMBDA": 0,
    "LAMBDA": 1.0,
    "METROFREQ": 10,
    "COMPUTEPROB": 1,
    "PRINTQHAT": 1,
    "UPDATEFREQ": 100,
    "ECHODATA": 0,
    "RANDOMIZE": 0,
}

logging.getLogger("admix").setLevel(logging.ERROR)


def peer(name: str) -> str | None:
    path = shutil.which(name)
    if path is None:
        print(f"{name} is not on PATH, so it is left out.", file=sys.stderr)
    return path


def timed(
    command: Sequence[object], folder: str | Path | None = None, limit: float | None = None, **environment: str
) -> float:
    """The wall time of a whole process, or infinity if it was stopped at the limit."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_SLOWING)} | environment
    start, arguments = time.perf_counter(), list(map(str, command))
    try:
        subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return math.inf
    return time.perf_counter() - start


def run_structure(
    program: str, genotypes: Genotypes, k: int, burnin: int, sweeps: int, seed: int = 1, **settings: float
) -> tuple[float, np.ndarray]:
    """STRUCTURE's wall time and its Q, under the settings that it ships with unless others are given."""
    calls = genotypes.to_array()
    samples, loci, ploidy = calls.shape
    settings = _STRUCTURE_SETTINGS | {"BURNIN": burnin, "NUMREPS": sweeps, "PLOIDY": ploidy} | settings
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/in", np.where(calls < 0, -9, calls + 1).transpose(0, 2, 1).reshape(-1, loci), "%d")
        Path(folder, "mainparams").write_text("".join(f"#define {name} {value}\n" for name, value in settings.items()))
        Path(folder, "extraparams").touch()
        seconds = timed([program, "-K", k, "-N", samples, "-L", loci, "-i", "in", "-o", "out", "-D", seed], folder)
        return seconds, np.loadtxt(f"{folder}/out_q", ndmin=2)[:, -k:]


def structure_sweep_seconds(program: str, genotypes: Genotypes, k: int, seconds: float = 4, **settings: float) -> float:
    """The time of one sweep, a third of them burn-in as shipped, from two runs that differ by about `seconds`."""
    thirds = max(1, round(seconds / (3 * 60e-9 * len(genotypes.samples) * len(genotypes.loci))))
    short, long = (run_structure(program, genotypes, k, 1 + n, 2 + 2 * n, **settings)[0] for n in (0, thirds))
    return (long - short) / (3 * thirds)


def write_varying(source: Path, target: Path) -> None:
    """Copy a bed file without its monomorphic loci, which fastmixture2 refuses."""
    genotypes = admix.read(source)
    varies = count_alleles(genotypes).minor_copies > 0
    target.write_bytes(source.read_bytes()[:3] + genotypes.calls.packed[varies].tobytes())
    lines = source.with_suffix(".bim").read_text().splitlines(keepends=True)
    target.with_suffix(".bim").write_text("".join(compress(lines, varies)))
    shutil.copyfile(source.with_suffix(".fam"), target.with_suffix(".fam"))


def aligned(ancestry: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """With its clusters in the order of the reference's."""
    return ancestry[:, match(np.nan_to_num(reference), np.nan_to_num(ancestry))]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is known."""
    print("", "| " + " | ".join(header) + " |", "|---" * len(header) + "|", sep="\n", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
