"""Public annotations and sets: RefSeq, Ensembl, GENCODE and WikiPathways. Skipped if absent."""

import gzip
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pathwaycli import Genes, PathwayError, Replicates, Sets, Study, artp
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.formats.regions import read_gene_locations
from pathwaycli.study.genes import map_genes
from pathwaycli.study.sets import find_genes
from tests.cohort import write_rows
from tests.gene_files import snp_table, snps_by_gene
from tests.test_real_data import DATA, GO, REACTOME, pytestmark  # noqa: F401

WIKIPATHWAYS = DATA / "genesets/wikipathways.entrez.gmt.gz"
ANNOTATIONS_37 = [
    "refseq_grch37.chr22.gtf",
    "ensembl75_grch37.chr22.gtf",
    "gencode33_grch37.chr22.gtf",
    "gencode33_grch37.chr22.gff3",
]


def snps_of(name):
    bim = pd.read_csv(DATA / f"genotypes/{name}.bim", sep=r"\s+", header=None)
    return snp_table(zip(bim[0], bim[3], strict=True))


def mapped(name, snps):
    return map_genes(Genes(genes=DATA / f"genes/{name}.gz"), snps)


def test_annotations_that_agree_on_a_gene_give_it_the_same_snps():
    snps, files = snps_of("1000g_eur_chr22"), []
    for name in [*ANNOTATIONS_37, "refseq_grch37.genes", "refseq_grch37.gene.loc"]:
        gene_map = mapped(name, snps)
        places = map(tuple, gene_map.genes[["GENE", "START", "END"]].to_numpy())
        files.append(dict(zip(places, snps_by_gene(gene_map).values(), strict=True)))
    assert (files[0], files[2]) == (files[4], files[3])
    assert files[4] == files[5]
    for one, other in combinations(files, 2):
        shared = one.keys() & other.keys()
        assert len(shared) > 10
        assert all(one[gene] == other[gene] for gene in shared)


@pytest.mark.parametrize("name", ANNOTATIONS_37[1:])
def test_genes_are_the_same_without_their_own_rows(name):
    path = DATA / f"genes/{name}.gz"
    lines = gzip.decompress(path.read_bytes()).decode().splitlines(keepends=True)
    Path("parts").write_text("".join(line for line in lines if "\tgene\t" not in line))
    whole, parts = read_gene_locations(path), read_gene_locations("parts")
    assert list(parts.regions["GENE"]) == list(whole.regions["GENE"])
    assert parts.aliases == whole.aliases
    if name.startswith("ensembl"):  # GENCODE's basic set lacks some of a gene's transcripts.
        assert parts.regions.equals(whole.regions)


@pytest.mark.parametrize("panel", ["1000g_eur_chr22", "1000g_eur_chr13-22", "geuvadis_chr22"])
def test_only_genes_of_the_genotypes_build_are_taken(panel):
    snps = snps_of(panel)
    for name in [*ANNOTATIONS_37, "refseq_grch37.genes"]:
        assert len(mapped(name, snps).genes) > 400
    for name in ("refseq_grch38.genes", "refseq_grch38.gene.loc", "ensembl99_grch38.chr22.gff3"):
        with pytest.raises(PathwayError, match=r"on GRCh38 .* SNPs are on GRCh37"):
            mapped(name, snps)


def test_one_chromosome_does_not_claim_the_genes_of_others():
    genes = mapped(ANNOTATIONS_37[0], snps_of("1000g_eur_chr22")).genes
    found = find_genes(genes, ["TAP1", "TXN", "1312"])
    assert list(genes["GENE"][found["row"]]) == ["COMT"]


@pytest.mark.parametrize("path", [GO, REACTOME, WIKIPATHWAYS])
def test_sets_without_their_descriptions_keep_their_first_gene(path):
    sets = read_gene_sets([path])
    assert read_gene_sets([write_rows("rows", ([n, *g] for n, g in sets.items()))]) == sets


def test_entrez_sets_run_against_gene_loc():
    prefix, rng = DATA / "genotypes/1000g_eur_chr22", np.random.default_rng(1)
    people = [line.split()[:2] for line in Path(f"{prefix}.fam").read_text().splitlines()]
    table = artp(
        study=Study(bfile=prefix, pheno=write_rows("p", [(*ids, rng.normal()) for ids in people])),
        genes=Genes(genes=DATA / "genes/refseq_grch37.gene.loc.gz"),
        replicates=Replicates(perms=100),
        sets=Sets(sets=WIKIPATHWAYS),
    ).pathways
    loc = pd.read_csv(DATA / "genes/refseq_grch37.gene.loc.gz", sep="\t", header=None, dtype=str)
    tested = set(loc[0][loc[5].isin(pd.read_csv("pathway.genes.tsv", sep="\t")["GENE"])])
    sizes = {name: len(tested & set(ids)) for name, ids in read_gene_sets([WIKIPATHWAYS]).items()}
    assert len(table) > 200
    assert dict(table[["PATHWAY", "N_GENES"]].to_numpy()) == {n: s for n, s in sizes.items() if s}
