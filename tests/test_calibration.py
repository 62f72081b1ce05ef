"""Under the null, gene and pathway p-values are uniform down to the floor."""

import numpy as np
import pytest
from scipy import special, stats

from pathwaycli import Genes, Replicates, Run, Sets, Study, artp
from tests.cohort import SPACING, draw_dosages, write_fileset, write_rows, write_values

PEOPLE, GENES, SNPS_PER_GENE, GENES_PER_SET, TRAITS, PERMS = 400, 1500, 5, 3, 16, 999
LEVELS = [0.001, 0.01, 0.05, 0.5]
FALSE_ALARM = 1e-4  # Of each of the about 80 counts that are checked.


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    """Unlinked genes in disjoint sets, with allele frequencies that follow ancestry."""
    rng, folder = np.random.default_rng(7), tmp_path_factory.mktemp("panel")
    ancestry = rng.uniform(-1, 1, PEOPLE)
    for name, missing in [("complete", 0), ("gaps", 0.05)]:
        genes = [draw_dosages(rng, PEOPLE, SNPS_PER_GENE, missing, ancestry) for _ in range(GENES)]
        write_fileset(folder / name, np.vstack(genes))
    span = SNPS_PER_GENE * SPACING
    write_rows(folder / "genes", [(1, g * span + 1, (g + 1) * span, g) for g in range(GENES)])
    sets = np.arange(GENES).reshape(-1, GENES_PER_SET)
    write_rows(folder / "gmt", [(f"S{genes[0]}", "", *genes) for genes in sets])
    write_values(folder / "covar", ANCESTRY=ancestry, AGE=rng.normal(50, 9, PEOPLE))
    return folder, ancestry


def normal(rng, shift):
    return shift + rng.normal(size=PEOPLE)


def heavy_tailed(rng, shift):
    return shift + rng.standard_t(2, PEOPLE)


def log_normal(rng, shift):
    return shift + rng.lognormal(0, 1.5, PEOPLE)


def status(rng, shift):
    return 1 + (rng.random(PEOPLE) < special.expit(shift - 0.5))


def uncommon_status(rng, shift):
    return status(rng, shift - 2)


def p_values(panel, fileset, draw, confounded, adjusted, classic=False, traits=TRAITS):
    (folder, ancestry), rng = panel, np.random.default_rng(8)
    genes, pathways = [], []
    for _ in range(traits):
        write_values("pheno", Y=draw(rng, 1.5 * confounded * ancestry))
        results = artp(
            study=Study(
                bfile=folder / fileset, pheno="pheno", covar=folder / "covar" if adjusted else None
            ),
            genes=Genes(genes=folder / "genes", window=0),
            replicates=Replicates(perms=PERMS, classic=classic),
            sets=Sets(sets=folder / "gmt"),
            run=Run(force=True),
        )
        genes += list(results.genes["P"])
        pathways += list(results.pathways["P"])
    return np.array(genes), np.array(pathways)


def faults(p, may_be_conservative=False):
    counts = {level: int((p <= level).sum()) for level in LEVELS}
    bounds = {level: stats.binom.interval(1 - FALSE_ALARM, len(p), level) for level in LEVELS}
    return {
        level: (count, bounds[level])
        for level, count in counts.items()
        if count > bounds[level][1] or (count < bounds[level][0] and not may_be_conservative)
    }


@pytest.mark.parametrize(
    ("fileset", "draw", "confounded"),
    [
        ("complete", normal, False),
        ("complete", status, False),
        ("gaps", normal, False),
        ("gaps", status, False),
        ("gaps", normal, True),
        ("gaps", status, True),
        ("complete", uncommon_status, True),
        ("complete", heavy_tailed, False),
        ("gaps", heavy_tailed, True),
        ("complete", log_normal, True),
    ],
)
def test_null_p_values_are_uniform(panel, fileset, draw, confounded):
    genes, pathways = p_values(panel, fileset, draw, confounded, adjusted=confounded)
    assert (faults(genes), faults(pathways)) == ({}, {})


def test_classic_p_values_are_valid(panel):
    """Each cut has its own best column, so the smallest p-values tie and are rarer."""
    for p in p_values(panel, "gaps", normal, confounded=True, adjusted=True, classic=True):
        assert faults(p, may_be_conservative=True) == {}
        assert 0.05 not in faults(p)


def test_the_check_notices_a_confounder_left_out(panel):
    for p in p_values(panel, "gaps", normal, confounded=True, adjusted=False, traits=1):
        assert set(faults(p)) == set(LEVELS)
