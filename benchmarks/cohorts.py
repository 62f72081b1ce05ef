"""The benchmarks' inputs, made in the working folder. Words that name none are passed over.

python -m benchmarks.cohorts [WORD ...]
"""

import gzip
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from pathwaycli import Genes, Run, Study, assoc, export, permute
from pathwaycli.formats.plink import BED_HEADER
from tests.cohort import make_bim, write_cohort, write_rows, write_values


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


def fifth(name, missing=0.002):
    """A fifth of gw, with harder traits and covariates."""
    write_cohort(name, people=2000, snps=60_000, genes=3000, sets=400, missing=missing)
    rng = np.random.default_rng(2)
    write_values(f"{name}.forty", **{f"C{n}": rng.normal(size=2000).round(4) for n in range(40)})
    write_values(f"{name}.heavy", TRAIT=rng.standard_cauchy(2000).round(4))
    write_values(f"{name}.clusters", CLUSTER=rng.integers(50, size=2000))
    write_rows(f"{name}.half", ((f"s{person}", f"s{person}") for person in range(1000)))


def noise(name):
    """A trait for the public panel."""
    fam = Path(os.environ["DATA"], "genotypes/1000g_eur_chr13-22.fam").read_text().splitlines()
    rng = np.random.default_rng(1)
    write_rows(f"{name}.pheno", ((*line.split()[:2], round(rng.normal(), 4)) for line in fam))


def matrix(name):
    """p110's SNP matrix, as the two files of the R package ARTP."""
    make("p110")
    run = Run(out=name)
    permute(study=Study(bfile="p110"), genes=Genes(genes="p110.genes", window=0), run=run)
    export("snp", run=run)
    p = pd.read_csv(run.path("matrix.snp.tsv"), sep="\t", index_col=0).T
    p[:1].to_csv(f"{name}.obs", index=False)
    p[1:].to_csv(f"{name}.perm", index=False, float_format="%.6g")


def _gw_calls():
    make("gw")
    return np.fromfile("gw.bed", np.uint8, offset=len(BED_HEADER)).reshape(300_000, -1)


def tall(name):
    """Ten times gw's people. Each copy of them has the calls of other SNPs."""
    calls = _gw_calls()
    copies = np.hstack([np.roll(calls, 1000 * copy, axis=0) for copy in range(10)])
    Path(f"{name}.bed").write_bytes(BED_HEADER + copies.data)
    shutil.copy("gw.bim", f"{name}.bim")
    status = np.random.default_rng(1).integers(1, 3, 20_000)
    write_rows(f"{name}.fam", ((f"s{n}", f"s{n}", 0, 0, 1, s) for n, s in enumerate(status)))


def wide(name):
    """Ten times gw's SNPs and genes. Each copy of them has its people in another order."""
    calls = _gw_calls()
    copies = np.vstack([np.roll(calls, 7 * copy, axis=1) for copy in range(10)])
    Path(f"{name}.bed").write_bytes(BED_HEADER + copies.data)
    shutil.copy("gw.fam", f"{name}.fam")
    shutil.copy("gw.gmt", f"{name}.gmt")
    bim = make_bim(1 + np.arange(len(copies)) // 150_000)
    write_rows(f"{name}.bim", bim.itertuples(index=False))
    ends = zip(bim["CHR"][::20], bim["BP"][::20], bim["BP"][19::20], strict=True)
    write_rows(f"{name}.genes", ((*place, f"GENE{n + 1}") for n, place in enumerate(ends)))


def manifold(name):
    """Ten times gw's sets."""
    rng = np.random.default_rng(1)
    members = (rng.choice(15_000, size, replace=False) + 1 for size in rng.integers(10, 90, 20_000))
    sets = ([f"SET{n}", "na", *(f"GENE{gene}" for gene in m)] for n, m in enumerate(members))
    write_rows(f"{name}.gmt", sets)


MAKERS = {
    "gw": partial(write_cohort, people=2000, snps=300_000, genes=15_000, sets=2000),
    "mid": partial(write_cohort, people=2000, snps=20_000, genes=1000, sets=200),
    "guo": partial(write_cohort, people=1000, snps=312_172, genes=14_585, sets=166),
    "p110": partial(write_cohort, people=2000, snps=1517, genes=110, sets=1),
    "matrix": matrix,
    "fifth": fifth,
    "gappy": partial(fifth, missing=0.05),
    "noise": noise,
    "tall": tall,
    "wide": wide,
    "manifold": manifold,
    "stats": statistics,
    "biobank": biobank,
}


def make(name):
    if not (done := Path(f"{name}.done")).exists():
        MAKERS[name](name)
        done.touch()


if __name__ == "__main__":
    for word in MAKERS.keys() & set(sys.argv[1:]):
        make(word)
