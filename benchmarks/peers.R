# Rscript peers.R rARTP|ARTP COHORT OUT PERMS, after peers.py has written their inputs at OUT.

words <- commandArgs(trailingOnly = TRUE)
at <- function(suffix) paste0(words[3], ".", suffix)
given <- function(suffix) paste0(words[2], ".", suffix)
perms <- as.numeric(words[4])

if (words[1] == "rARTP") {
  raw <- read.table(at("raw"), header = TRUE)
  people <- raw[, -(1:6)]
  names(people) <- sub("_.$", "", names(people))
  people$status <- raw$PHENOTYPE - 1
  unfiltered <- list(maf = 0.01, HWE.p = 0, gene.R2 = 1, chr.R2 = 1)
  settings <- c(unfiltered, nperm = perms, nthread = 2, print = FALSE, out.dir = dirname(words[3]))
  result <- ARTP2::rARTP(status ~ 1, people, read.delim(at("snps")), "binomial", options = settings)
} else {
  library(ARTP)
  genes <- list(file = at("snps"), delimiter = "\t", header = 1)
  cuts <- list(inspect.snp.n = 5, inspect.snp.percent = 0, inspect.gene.n = 10,
               inspect.gene.percent = 0.05)
  result <- ARTP_pathway(given("obs"), given("perm"), perms, dirname(words[3]), genes,
                         op = cuts)
}
print(result$pathway.pvalue)
