"""Cohorts from one population, and their statistics as other tools write them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from pathwaycli import Genes, Replicates, Run, Sets, Study, artp
from tests.cohort import draw_dosages, imputed, make_bim, write_fileset, write_rows

SNPS_PER_GENE = 8
PAIRS = [("A", "G"), ("C", "T"), ("T", "G"), ("A", "C"), ("A", "T"), ("G", "C")]
OPPOSITE = str.maketrans("ACGT", "TGCA")


class Population:
    """Unlinked genes on 20 chromosomes, in sets of five. A third of the SNPs are A/T or C/G."""

    def __init__(self, people, genes, seed=1):
        self.rng = rng = np.random.default_rng(seed)
        self.dosages = np.vstack(
            [draw_dosages(rng, people, SNPS_PER_GENE, rarest=0.1) for _ in range(genes)]
        )
        self.bim = make_bim(np.repeat(1 + 20 * np.arange(genes) // genes, SNPS_PER_GENE))
        self.bim[["A1", "A2"]] = np.array(PAIRS)[rng.integers(len(PAIRS), size=len(self.bim))]
        self.genes = genes

    def write_genes(self):
        first, last = self.bim[::SNPS_PER_GENE], self.bim[SNPS_PER_GENE - 1 :: SNPS_PER_GENE]
        names = [f"G{number}" for number in range(self.genes)]
        write_rows("genes", zip(first["CHR"], first["BP"], last["BP"], names, strict=True))
        write_rows("gmt", ([f"S{n}", "", *names[n : n + 5]] for n in range(0, self.genes, 5)))

    def trait(self, variance=0.0, every=10):
        """One SNP in every so many genes explains that share."""
        causal = imputed(self.dosages[3 :: SNPS_PER_GENE * every])
        noise = self.rng.normal(size=self.dosages.shape[1])
        return variance**0.5 * stats.zscore(causal, axis=1).sum(axis=0) + noise

    def write(self, prefix, people, trait=None, bim=None, dosages=None):
        dosages = self.dosages if dosages is None else dosages
        status = None if trait is None else trait[people]
        write_fileset(prefix, dosages[:, people], self.bim if bim is None else bim, status)
        numbers = np.arange(self.dosages.shape[1])[people]
        rows = [line.split("\t") for line in Path(f"{prefix}.fam").read_text().splitlines()]
        write_rows(
            f"{prefix}.fam",
            ([f"s{n}", f"s{n}", *r[2:]] for n, r in zip(numbers, rows, strict=True)),
        )
        return prefix

    def statistics(self, people, trait):
        """By plain least squares."""
        g, y = self.dosages[:, people].astype(float), trait[people] - trait[people].mean()
        centred = g - g.mean(axis=1, keepdims=True)
        squares = (centred**2).sum(axis=1)
        beta = (centred * y).sum(axis=1) / squares
        error = np.sqrt(((y**2).sum() / squares - beta**2) / (len(y) - 2))
        p = 2 * stats.t.sf(abs(beta / error), len(y) - 2)
        return self.bim.drop(columns="CM").assign(
            N=len(y), FREQ=g.mean(axis=1) / 2, BETA=beta, SE=error, P=p
        )


def save(table, path="stats", sep="\t"):
    table.to_csv(path, sep=sep, index=False, na_rep="NA")
    return path


def swapped(table, rows):
    """The same statistics, told of the other allele."""
    other = table.assign(
        A1=table["A2"], A2=table["A1"], BETA=-table["BETA"], FREQ=1 - table["FREQ"]
    )
    return pd.concat([other[rows], table[~rows]]).sort_index()


def on_other_strand(table, rows):
    turned = {
        name: table[name].mask(rows, table[name].str.translate(OPPOSITE)) for name in ("A1", "A2")
    }
    return table.assign(**turned)


def analyse(out="pathway", perms=999, replicates=None, **study):
    return artp(
        study=Study(**study),
        genes=Genes(genes="genes", window=0),
        replicates=replicates or Replicates(perms=perms),
        sets=Sets(sets="gmt"),
        run=Run(out=out, force=True),
    )


def agreement(first, second):
    """The correlation of -log P between two tables of the same rows."""
    return np.corrcoef([np.log(t.sort_values(t.columns[0])["P"]) for t in (first, second)])[0, 1]
