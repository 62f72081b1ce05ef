"""The enrichment peers' side of the benchmarks.

python -m benchmarks.peers inputs COHORT OUT        # from OUT.assoc.tsv
python -m benchmarks.peers gseapy COHORT OUT PERMS
"""

import sys

import pandas as pd


def inputs(cohort, out):
    """Each SNP's chi-square and gene, and each gene's largest. The cohort's genes tile its SNPs."""
    snps = pd.read_csv(f"{out}.assoc.tsv", sep="\t").sort_values("BP")
    genes = pd.read_csv(f"{cohort}.genes", sep="\t", names=["CHR", "BP", "END", "GENE"])
    snps = pd.merge_asof(snps, genes.sort_values("BP"), on="BP", by="CHR")
    snps = snps.assign(CHI2=snps["Z"] ** 2, DISTANCE=0)
    plain = {"sep": "\t", "header": False}
    snps[["SNP", "CHI2"]].to_csv(f"{out}.chi2", index=False, **plain)
    snps[["SNP", "GENE", "DISTANCE"]].to_csv(f"{out}.map", index=False, **plain)
    snps.groupby("GENE")["CHI2"].max().to_csv(f"{out}.rnk", **plain)


def gseapy(cohort, out, perms):
    from gseapy import prerank

    prerank(f"{out}.rnk", f"{cohort}.gmt", min_size=10, permutation_num=int(perms), threads=2)


if __name__ == "__main__":
    {"inputs": inputs, "gseapy": gseapy}[sys.argv[1]](*sys.argv[2:])
