"""The simulations of Yu 2009 and Guo 2009 beside ours, as Markdown.

    python -m verification.papers [--bfile PANEL --genes GENES --sets GMT] [TABLE ...]

Without a panel the built-in model serves. Exits with 1 if a finding of the papers does not hold.
"""

import argparse
import sys
import tempfile

import numpy as np
import pandas as pd
from scipy import stats

from pathwaycli import Genes, Replicates, Run, Sets, Simulation, simulate

GENE_BASED = ["ARTP-ARTP", "RTP-ARTP"]
SNP_BASED = ["ARTP-I", "ARTP-II", "ARTP-III", "RTP(1)", "RTP(5)", "RTP(10)"]
FIXED = [f"ARTP-RTP({q})" for q in (1, 5, 10, 20, 30, 40, 50, 110)]
YU_2 = {
    "pathway-12-null": [0.055, 0.054, 0.051, 0.049, 0.050],
    "pathway-110": [0.049, 0.048, 0.050, 0.049, 0.045],
}
YU_3 = {
    ("small", "typed"): [0.96, 0.94, 0.76, 0.75, 0.70, 0.70, 0.78, 0.77],
    ("small", "untyped"): [0.90, 0.86, 0.58, 0.52, 0.46, 0.55, 0.57, 0.53],
    ("medium", "typed"): [0.94, 0.93, 0.87, 0.90, 0.90, 0.85, 0.88, 0.89],
    ("medium", "untyped"): [0.72, 0.66, 0.65, 0.72, 0.73, 0.55, 0.67, 0.70],
    ("large", "typed"): [0.87, 0.84, 0.89, 0.93, 0.92, 0.83, 0.89, 0.91],
    ("large", "untyped"): [0.76, 0.68, 0.76, 0.85, 0.87, 0.64, 0.77, 0.81],
}
YU_4 = {
    5: [0.89, 0.85, 0.91, 0.89, 0.81, 0.74, 0.68, 0.63, 0.53],
    15: [0.88, 0.61, 0.86, 0.89, 0.88, 0.87, 0.84, 0.83, 0.79],
    30: [0.92, 0.51, 0.78, 0.86, 0.91, 0.92, 0.93, 0.94, 0.93],
    45: [0.94, 0.46, 0.78, 0.90, 0.93, 0.94, 0.96, 0.95, 0.95],
}
GUO = {"guo-1": ["0.024", "about 0.6", "0.054"], "guo-2": ["0", "0.916", "0.006"]}
CLEARLY, AS_WELL = 0.05, 0.02  # Differences in power. One rate's standard error is up to 0.022.


def power(panel, preset, cohorts, perms=None, genes=None, sets=None, **more):
    request = Simulation(preset=preset, bfile=panel.bfile, replicates=cohorts, **more)
    with tempfile.TemporaryDirectory() as folder:
        return simulate(
            request,
            genes=panel.genes and Genes(genes=panel.genes, **genes or {}),
            sets=sets and Sets(sets=sets),
            replicates=Replicates(perms=perms),
            run=Run(out=f"{folder}/run"),
        ).set_index("METHOD")


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def compared(label, theirs, table, methods, digits=2):
    """Print the paper's row and our two, and yield ours."""
    print_row(label, "Yu", *(f"{rate:.{digits}f}" for rate in theirs))
    for variant, classic in (("`--classic`", 1), ("default", 0)):
        rates = table["RATE"][table["CLASSIC"] == classic][methods]
        print_row("", variant, *(f"{rate:.{digits}f}" for rate in rates))
        yield f"{label}, {variant}", rates


def table_2(panel):
    methods, cohorts = [*GENE_BASED[::-1], *SNP_BASED[:3]], 2000
    low, high = (count / cohorts for count in stats.binom.interval(0.99, cohorts, 0.05))
    print_header(f"Yu, Table 2: type I error (99% interval {low} to {high})", "", "", *methods)
    for preset, theirs in YU_2.items():
        table = power(panel, preset, cohorts, 1000, causal_genes=0, also_classic=True)
        for row, rates in compared(preset, theirs, table, methods, digits=3):
            for method in rates.index[~rates.between(low, high)]:
                yield f"Table 2, {row}: {method} is outside the interval."


def table_3(panel):
    methods = GENE_BASED + SNP_BASED
    print_header("Yu, Table 3: power by the size of the causal genes", "", "", *methods)
    for (size, typed), theirs in YU_3.items():
        table = power(panel, f"pathway-12-{size}", 500, untyped=typed != "typed", also_classic=True)
        for row, rates in compared(f"{size}, {typed}", theirs, table, methods):
            if size == "small" and rates[GENE_BASED].min() < rates[SNP_BASED].max() + CLEARLY:
                yield f"Table 3, {row}: the gene-based tests are not clearly better."
            if size == "large" and rates[SNP_BASED].max() < rates[GENE_BASED].max() - AS_WELL:
                yield f"Table 3, {row}: the SNP-based tests do worse."


def table_4(panel):
    methods = ["ARTP-ARTP", *FIXED]
    names = [method.removeprefix("ARTP-") for method in methods]
    print_header("Yu, Table 4: power of the adaptive cut and of fixed ones", "", "", *names)
    for count, theirs in YU_4.items():
        table = power(panel, "pathway-110", 500, causal_genes=count, also_classic=True)
        label = f"{count} genes, odds ratio {table['ODDS_RATIO'].iloc[0]}"
        for row, rates in compared(label, theirs, table, methods):
            if round(rates[FIXED].max() - rates["ARTP-ARTP"], 9) > 0.05:
                yield f"Table 4, {row}: ARTP-ARTP is more than 0.05 behind."


def sets_of_large_genes(folder):
    """The built-in genome as a panel, with sets that draw genes in proportion to their length."""
    prefix, rng = f"{folder}/genome", np.random.default_rng(0)
    simulate(Simulation(preset="guo-1"), run=Run(out=prefix))
    genes = pd.read_csv(f"{prefix}.genes", sep="\t", names=["CHR", "START", "END", "GENE"])
    lengths = genes["END"] - genes["START"]
    with open(f"{prefix}.gmt", "w") as file:
        for number, size in enumerate(rng.integers(10, 40, 166)):
            members = genes["GENE"].sample(size, weights=lengths, random_state=rng)
            print(f"SET{number}", "na", *members, sep="\t", file=file)
    return argparse.Namespace(bfile=prefix, genes=f"{prefix}.genes", sets=f"{prefix}.gmt")


def guo(panel):
    names = ["sample", "gene", "snp", "ranked", "rotate"]
    print_header("Guo: share of sets with q < 0.05", "", "", *(f"`{name}`" for name in names))
    with tempfile.TemporaryDirectory() as folder:
        sources = {
            "built-in": argparse.Namespace(bfile=None, genes=None, sets=None),
            "built-in, large genes": sets_of_large_genes(folder),
            **({"panel": panel} if panel.bfile else {}),
        }
        for preset, theirs in GUO.items():
            print_row(preset, "Guo", *theirs, "", "")
            for label, source in sources.items():
                genes = {"window": 500, "assign": "nearest"}
                rates = power(source, preset, 10, genes=genes, sets=source.sets)["RATE"]
                print_row("", label, *(f"{rates[name]:.3f}" for name in names))
                if rates["ranked"] > 0.05:
                    yield f"{preset}, {label}: the default null finds sets."


TABLES = {"2": table_2, "3": table_3, "4": table_4, "guo": guo}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("--bfile", "--genes", "--sets"):
        parser.add_argument(name)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    arguments = parser.parse_args()
    failures = [failure for name in arguments.tables for failure in TABLES[name](arguments)]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
