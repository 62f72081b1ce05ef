"""The peers' side of the benchmarks: their inputs, and gseapy.

python -m benchmarks.peers scores|map COHORT OUT
python -m benchmarks.peers gseapy COHORT OUT PERMS
"""

import sys

import pandas as pd


def _with_genes(cohort, snps):
    """The cohort's genes tile its SNPs."""
    genes = pd.read_csv(f"{cohort}.genes", sep="\t", names=["CHR", "BP", "END", "GENE"])
    return pd.merge_asof(snps.sort_values("BP"), genes.sort_values("BP"), on="BP", by="CHR")


def scores(cohort, out):
    """From OUT.assoc.tsv: each SNP's chi-square and gene, and each gene's largest."""
    snps = _with_genes(cohort, pd.read_csv(f"{out}.assoc.tsv", sep="\t"))
    snps = snps.assign(CHI2=snps["Z"] ** 2, DISTANCE=0)
    plain = {"sep": "\t", "header": False}
    snps[["SNP", "CHI2"]].to_csv(f"{out}.chi2", index=False, **plain)
    snps[["SNP", "GENE", "DISTANCE"]].to_csv(f"{out}.map", index=False, **plain)
    snps.groupby("GENE")["CHI2"].max().to_csv(f"{out}.rnk", **plain)


def snp_map(cohort, out):
    bim = pd.read_csv(f"{cohort}.bim", sep="\t", usecols=[0, 1, 3], names=["CHR", "SNP", "BP"])
    snps = _with_genes(cohort, bim).rename(columns={"GENE": "Gene", "CHR": "Chr"})
    snps[["SNP", "Gene", "Chr"]].to_csv(f"{out}.snps", sep="\t", index=False)


def gseapy(cohort, out, perms):
    from gseapy import prerank

    prerank(f"{out}.rnk", f"{cohort}.gmt", min_size=10, permutation_num=int(perms), threads=2)


if __name__ == "__main__":
    tasks = {"scores": scores, "map": snp_map, "gseapy": gseapy}
    tasks[sys.argv[1]](*sys.argv[2:])
