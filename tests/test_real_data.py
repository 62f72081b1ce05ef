"""Public data: 1000 Genomes, Geuvadis, RefSeq, Reactome and GO. Skipped where it is absent."""

import os
from pathlib import Path

import numpy as np
import pytest

from pathwaycli import Genes, Replicates, Sets, Study, artp
from tests.cohort import write_rows
from tests.conftest import ROOT, read_table

DATA = Path(os.environ.get("PATHWAY_DATA", ROOT.parent / "shared" / "data")).absolute()
GENES = Genes(genes=DATA / "genes/refseq_grch37.genes.gz")
GO, REACTOME = (DATA / f"genesets/{name}.symbols.gmt.gz" for name in ("go_bp", "reactome"))

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="set PATHWAY_DATA to the public data")


def test_a_known_eqtl_takes_its_gene_to_the_floor():
    prefix = DATA / "genotypes/geuvadis_chr22"
    study = Study(
        bfile=prefix,
        pheno=f"{prefix}.expression.pheno.gz",
        pheno_name="ENSG00000100376.7",
        covar=f"{prefix}.covar.gz",
        covar_name="GENO_PC1-GENO_PC3",
    )
    genes = artp(study=study, genes=GENES, sets=Sets(sets=GO)).genes.set_index("GENE")
    snps = read_table("pathway.assoc.tsv")
    assert snps["SNP"][snps["P"].idxmin()] == genes["BEST_SNP"]["FAM118A"] == "22_45726345"
    assert (genes["P"]["FAM118A"], genes["AT_FLOOR"]["FAM118A"]) == (1 / 10_001, 1)


def test_a_random_trait_on_real_linkage():
    prefix = DATA / "genotypes/1000g_eur_chr13-22"
    rng = np.random.default_rng(1)
    people = [line.split()[:2] for line in Path(f"{prefix}.fam").read_text().splitlines()]
    results = artp(
        study=Study(bfile=prefix, pheno=write_rows("p", [(*ids, rng.normal()) for ids in people])),
        genes=GENES,
        replicates=Replicates(perms=1000),
        sets=Sets(sets=[REACTOME, GO]),
    )
    # Neighbouring genes share SNPs, so the share varies by about 0.005 from trait to trait.
    assert 0.035 < (results.genes["P"] < 0.05).mean() < 0.065
    assert results.pathways["PATHWAY"].is_unique
    assert results.pathways["PATHWAY"].str.startswith("rRNA processing [").sum() == 2
