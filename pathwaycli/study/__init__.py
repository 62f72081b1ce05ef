"""People, SNPs, genes and sets; null models; the sources of SNP statistics."""
