"""The manual's benchmark tables: all of them, in a few hours on two idle cores, or those that are named.

    python benchmarks/all.py [NAME ...] [--release PATH]

Install the `benchmarks` extra, and put the peers on PATH first. PATH is a checkout of release 0.1.0. By default it is
taken from this clone's history.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "a4819e0"  # 0.1.0
HERE = Path(__file__).resolve().parent
STUDY = "study.py --data-seed 101 --release {release} --limit 260"
RUNS = {
    "study": [f"{STUDY} example nested kingfisher rad-batches rad-dropout FIN-TSI-YRI hapmap3 hgdp-377"],
    "resequencing": [f"{STUDY} resequencing --seeds 1 --memory"],
    "slow": [f"{STUDY} boxturtle --seeds 1"],
    "compiling": ["compiling.py scan --release {release}"],
    "sweep": ["sweep.py --k 5"],
    "ml": ["ml.py speed --inputs hapmap3 1kg-phase3 2000x100000-k5 --peers fastmixture2"],
    "accuracy": ["accuracy.py --seed 102"],
    "choice": ["choice_of_k.py --seed 102 --method ml"],
    "seeds": [
        "seeds.py taita-thrush alnus-polyploid aflptools-dominant ficus-ipyrad-str kingfisher-stacks boxturtle-ipyrad",
        "seeds.py arenosa-polyploid ngsadmix-beagle turtle-dart cod-hybrids verticillium-clonal mallard-transposed",
        "seeds.py wolves-spatial ancient-britain --seeds 2",
        "seeds.py nancycats",
        "seeds.py neochetina-ssr dactylopius-bands melonfly-snps pinfestans-gatk --seeds 5",
    ],
    "models": ["structure_models.py agreement"],
    "readers": ["readers.py"],
    "assignment": ["assignment.py"],
    "geography": [
        "geography.py --seed 202",
        "geography.py --seed 202 --microsatellites --loci 20",
        "geography.py --timings",
    ],
    "hybrids": ["hybrids.py accuracy calibration --replicates 3 --seed 101", "hybrids.py speed size"],
    "topics": ["lda.py --k 20,100,500 --threads 2 --seeds 1", "lda.py --mixing"],
}


def exported(folder):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=HERE.parent, check=True, stdout=subprocess.PIPE)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def failures(names, release):
    for line in (line for name in names for line in RUNS[name]):
        script, *arguments = (word.format(release=release) for word in line.split())
        print("\n##", script, *arguments, flush=True)
        if subprocess.run([sys.executable, HERE / script, *arguments], check=False).returncode:
            yield script


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", choices=RUNS, metavar="NAME", help=", ".join(RUNS))
    parser.add_argument("--release", type=Path, metavar="PATH")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        failed = list(failures(given.names or RUNS, given.release or exported(folder)))
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
