"""The largest gene files, maps and sets that are accepted. Each is well above real use."""

from dataclasses import dataclass

from pathwaycli.errors import PathwayError
from pathwaycli.options import FilePath


@dataclass
class Limit:
    most: int
    what: str
    remedy: str

    def check(self, count: int, path: FilePath) -> None:
        if count > self.most:
            raise PathwayError(
                f"{path}: over the limit of {self.most:,} {self.what}. {self.remedy}"
            )


GENES = Limit(500_000, "genes", "Check that it names genes, not exons or SNPs.")
GENE_ROWS = Limit(2_000_000, "lines of gene locations", "Give one row for each gene.")
PAIRS = Limit(200_000_000, "pairs of a gene and a SNP", "Use fewer genes or a smaller --window.")
SETS = Limit(500_000, "sets", "Test them in several runs.")
MEMBERS = Limit(50_000_000, "genes listed in sets", "Test the sets in several runs.")
