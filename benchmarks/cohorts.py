"""The benchmarks' inputs.

python -m benchmarks.cohorts FOLDER NAME
"""

import gzip
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from pathwaycli import Run, Study, assoc
from tests.cohort import write_cohort, write_rows


def first_people(source, name, count):
    people = Path(f"{source}.fam").read_text().splitlines()[:count]
    write_rows(f"{name}.people", (line.split()[:2] for line in people))
    line = f"plink2 --bfile {source} --keep {name}.people --make-bed --silent --out {name}"
    subprocess.run(line.split(), check=True)


def statistics(name):
    """Those of gw, a reference of 500 people, and the same among ten million rows."""
    make("gw")
    first_people("gw", name, 500)
    table = assoc(Study(bfile="gw"), run=Run(out=name))
    rng, count = np.random.default_rng(1), 10**7 - len(table)
    z, error = rng.normal(size=count), rng.uniform(0.002, 0.02, count)
    others = {
        "CHR": rng.integers(1, 23, count),
        "BP": rng.integers(1, 10**8, count),
        "SNP": "rs" + pd.Series(10**7 + rng.permutation(count)).astype(str),
        "A1": rng.choice(["A", "C"], count),
        "A2": rng.choice(["G", "T"], count),
        "N": 2000,
        "FREQ": rng.random(count),
        "BETA": z * error,
        "SE": error,
        "P": 2 * special.ndtr(-abs(z)),
    }
    rows = pd.concat([table.drop(columns="Z"), pd.DataFrame(others)]).sort_values(["CHR", "BP"])
    with gzip.open(f"{name}.gz", "wt", compresslevel=6) as file:
        rows.to_csv(file, sep="\t", index=False, float_format="%.6g")


def biobank(name):
    """100,000 people with no missing call, which is PLINK 2's fast case; and 5,000 of them."""
    line = f"plink2 --dummy 100000 50000 0 scalar-pheno --seed 1 --make-bed --silent --out {name}"
    subprocess.run(line.split(), check=True)
    first_people(name, f"{name}-5000", 5000)
    people = pd.read_csv(f"{name}.fam", sep="\t", usecols=[0, 1], names=["FID", "IID"])
    values = np.random.default_rng(1).normal(size=(5, len(people))).round(4)
    covariates = people.assign(**{f"C{number}": row for number, row in enumerate(values)})
    covariates.to_csv(f"{name}.covar", sep="\t", index=False)
    for fileset in (name, f"{name}-5000"):
        bim = pd.read_csv(f"{fileset}.bim", sep="\t", header=None)
        bim[0], bim[3] = 1 + bim.index // 2500, 1 + bim.index % 2500
        write_rows(f"{fileset}.bim", bim.to_numpy())
    genes = ((1 + n // 125, 1 + n % 125 * 20, 20 + n % 125 * 20, f"G{n}") for n in range(2500))
    write_rows(f"{name}.genes", genes)


MAKERS = {
    "gw": partial(write_cohort, people=2000, snps=300_000, genes=15_000, sets=2000),
    "mid": partial(write_cohort, people=2000, snps=20_000, genes=1000, sets=200),
    "guo": partial(write_cohort, people=1000, snps=312_172, genes=14_585, sets=166),
    "stats": statistics,
    "biobank": biobank,
}


def make(name):
    if not (done := Path(f"{name}.done")).exists():
        MAKERS[name](name)
        done.touch()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with chdir(sys.argv[1]):
        make(sys.argv[2])
