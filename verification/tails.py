"""Count small p-values under the null, deeper than the tests can afford.

    python -m verification.tails

Genes are unlinked and sets disjoint, so each count is binomial. Prints Markdown, and exits with 1
if a count is above its bound.
"""

import contextlib
import sys
import tempfile

import numpy as np
import pandas as pd
from scipy import special, stats

from pathwaycli import Genes, Replicates, Run, Sets, Study, artp
from tests.cohort import SPACING, draw_dosages, write_fileset, write_rows, write_values

LEVELS = [0.05, 1e-2, 1e-3, 1e-4]
FALSE_ALARM = 1e-3
SNPS_PER_GENE, GENES_PER_SET = 3, 3


def write_panel(rng, people, genes, **frequencies):
    dosages = [draw_dosages(rng, people, SNPS_PER_GENE, **frequencies) for _ in range(genes)]
    write_fileset("panel", np.vstack(dosages))
    span = SNPS_PER_GENE * SPACING
    write_rows("genes", ((1, gene * span + 1, (gene + 1) * span, gene) for gene in range(genes)))
    sets = np.arange(genes).reshape(-1, GENES_PER_SET)
    write_rows("sets.gmt", ((f"S{members[0]}", "", *members) for members in sets))


def null_p_values(draw, traits, covar=None):
    """A first pass of 1,000, so that every level below 0.01 comes from the rounds."""
    found = {"SNPs": [], "SNPs, normal curve": [], "genes": [], "pathways": []}
    for _ in range(traits):
        results = artp(
            study=Study(
                bfile="panel", pheno=write_values("pheno", Y=draw()), covar=covar, maf=0.005
            ),
            genes=Genes(genes="genes", window=0),
            replicates=Replicates(perms=1000, max_perms=100_000),
            sets=Sets(sets="sets.gmt"),
            run=Run(force=True),
        )
        snps = pd.read_csv("pathway.assoc.tsv", sep="\t")[::SNPS_PER_GENE]
        values = (
            snps["P"],
            2 * special.ndtr(-snps["Z"].abs()),
            results.genes["P"],
            results.pathways["P"],
        )
        for rows, p in zip(found.values(), values, strict=True):
            rows += list(p)
    return found


def report(name, found, kinds):
    """Print the counts beside what chance gives, and return whether all keep their bounds."""
    valid = True
    for kind in kinds:
        p = np.array(found[kind])
        counts = np.array([(p <= level).sum() for level in LEVELS])
        cells = (
            f"{count:,} ({len(p) * level:,.0f})"
            for count, level in zip(counts, LEVELS, strict=True)
        )
        print(f"| {name} | {kind} | {' | '.join(cells)} |", flush=True)
        valid &= (
            "normal curve" in kind or (counts <= stats.binom.isf(FALSE_ALARM, len(p), LEVELS)).all()
        )
    return valid


def main():
    rng = np.random.default_rng(1)
    print(f"| Study | Rows | {' | '.join(f'P ≤ {level:g}' for level in LEVELS)} |")
    print("|---|---|" + "--:|" * len(LEVELS))
    write_panel(rng, 200, 15_000)
    valid = report(
        "200 people", null_p_values(lambda: rng.normal(size=200), 80), ["genes", "pathways"]
    )

    people = 25_000
    write_panel(rng, people, 6000, rarest=0.008, commonest=0.012)
    covar = write_values("covar", AGE=(age := rng.normal(size=people)))
    traits = {
        "1 case to 100": lambda: 1 + (rng.random(people) < special.expit(age / 2 - 4.73)),
        "log-normal": lambda: age + rng.lognormal(size=people),
    }
    for name, draw in traits.items():
        found = null_p_values(draw, 50, covar)
        valid &= report(f"25,000 people, {name}", found, list(found))
    return valid


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(not main())
