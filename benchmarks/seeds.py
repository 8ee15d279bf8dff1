"""Whether seeds agree, on every real data set.

    python benchmarks/seeds.py [NAME ...] [--seeds 10] [--threads N] [--plots FOLDER]

Two runs that both converged must agree within 0.02 (the root mean square of Q), or else both must report modes.
--plots draws every seed's bars, one above the other.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from common import DATA, aligned, table

import admix

AGREEMENT = 0.02
SETS = {
    "taita-thrush": ("thrush-data.str", 3),
    "nancycats": ("nancycats.gen", 3),
    "neochetina-ssr": ("Neochetina_b_writeGenPop.txt", 3),
    "alnus-polyploid": ("structure_input2025.txt", 2),
    "aflptools-dominant": ("test.txt", 3),
    "dactylopius-bands": ("D.opuntiae_SA_structure.txt", 2, {"dominant": True}),
    "ficus-ipyrad-str": ("Fpet_tree_subsetted.str", 3),
    "kingfisher-stacks": ("todi.unlinked.85.vcf.gz", 4),
    "boxturtle-ipyrad": ("phylogen_subset3K.vcf.gz", 3),
    "arenosa-polyploid": ("arenosa_ploidy_example.vcf.gz", 3),
    "pinfestans-gatk": ("pinf_sc50.vcf.gz", 2),
    "ngsadmix-beagle": ("Demo1input.gz", 3),
    "turtle-dart": ("testset_SNPs_2Row.csv", 3),
    "cod-hybrids": ("cod.bed", 2),
    "wolves-spatial": ("wolves.bed", 3),
    "ancient-britain": ("ancient.bed", 3),
    "verticillium-clonal": ("verticillium.vcf.gz", 4),
    "melonfly-snps": ("bcur.str", 4),
    "mallard-transposed": ("mallard_genotype_Kraus2012", 2, {"loci_in_rows": True}),
    "chinook-baseline": ("chinook.csv.gz", 3),
    "hgdp-377": ("hgdp_1066x377.stru", 5),
    "hapmap3": ("hapmap3.bed", 3),
    "1kg-phase3": ("1kg_2504x23770.bed", 3),
}


def load(name):
    """The genotypes, and K."""
    file, k, *layout = SETS[name]
    return admix.read(DATA / name / file, **dict(*layout)), k


def difference(one, other):
    return np.sqrt(np.nanmean((aligned(other, one) - one) ** 2))


def draw(fits, path):
    from matplotlib.figure import Figure

    first, figure = np.nan_to_num(fits[0].ancestry), Figure((10, 0.6 * len(fits)), layout="constrained")
    order = np.lexsort((first.max(axis=1), first.argmax(axis=1)))
    for fit, axes in zip(fits, figure.subplots(len(fits), squeeze=False)[:, 0], strict=True):
        axes.stackplot(np.arange(len(order)), aligned(fit.ancestry, first)[order].T, step="mid")
        axes.set(xticks=[], yticks=[], ylabel=f"{fit.seed}{'' if fit.converged else '?'}{'+' * len(fit.modes)}")
        axes.margins(0)
    figure.savefig(path)


def measure(name, given):
    (genotypes, k), fits, times = load(name), [], []
    for seed in range(1, given.seeds + 1):
        start = time.perf_counter()
        fits.append(admix.run(genotypes, k, seed=seed, threads=given.threads, progress=False))
        times.append(time.perf_counter() - start)
    if given.plots:
        draw(fits, given.plots / f"{name}.png")
    converged = [fit for fit in fits if fit.converged]
    gaps = [(difference(a.ancestry, b.ancestry), bool(a.modes and b.modes)) for a, b in combinations(converged, 2)]
    silent = sum(gap > AGREEMENT and not named for gap, named in gaps)
    run = f"{np.median([fit.sweeps for fit in fits]):,.0f}", f"{np.median(times):.1f}"
    worst = f"{max(gaps)[0]:.3f}" if gaps else ""
    return name, k, *run, len(converged), sum(bool(fit.modes) for fit in fits), worst, f"{silent} of {len(gaps)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", choices=SETS, metavar="NAME", help=", ".join(SETS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--plots", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    header = ["Data", "K", "Sweeps", "Seconds", "Converged", "Report modes", "Largest difference", "Pairs that fail"]
    table(header, (measure(name, given) for name in given.names or SETS))
