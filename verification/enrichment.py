"""Measure every enrichment null on real linkage disequilibrium and real gene sets.

    python -m verification.enrichment --bfile PANEL --genes GENES --sets GMT

A panel of a few hundred people cannot give a large study's signal, so each trait is drawn as SNP
z-scores: noise with the panel's correlations, plus the causal SNPs' effects spread by their
correlation with the SNPs within 1 Mb. From there on it is the product's own code. Prints Markdown,
and exits with 1 if the default misses a bound.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
from scipy.linalg.blas import sgemm

from pathwaycli import EnrichmentTest, Genes, Sets, Study
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.formats.plink import Filesets
from pathwaycli.methods import nulls
from pathwaycli.methods.artp import BLOCK, GENE_STEPS, Arena, Artp, choose_cuts
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale
from pathwaycli.study.genes import map_genes
from pathwaycli.study.genotypes import Genotypes, as_traits
from pathwaycli.study.sets import match_sets
from pathwaycli.study.snps import KEPT, in_genome_order, loci, screen_snps

COLUMNS = 4 * BLOCK
REACH = 1_000_000
RATE_BOUNDS, MOST_DISCOVERIES = (0.035, 0.065), 0.15
WEAK_SPOTS = ["translation", "nucleosome", "antigen", "keratin", "olfact", "smell"]


class Panel:
    """The standardised genotypes of common SNPs in genes, with the genes and sets."""

    def __init__(self, bfile, genes, sets):
        bim, beds = Filesets([bfile]).read()
        snps, people = in_genome_order(bim), beds[0].people
        screen_snps(Study(bfile=bfile, chr="1-22"), snps)
        chunk = Genotypes(beds, np.arange(people)).read(snps["ROW"].to_numpy())
        common = np.abs(chunk.copies[2] - chunk.copies[0]) / chunk.called <= 1 - 2 * Study.maf
        usable = common & (snps["REASON"] == KEPT).to_numpy()
        snps = snps[usable].reset_index(drop=True)
        self.gene_map = map_genes(Genes(genes=genes), snps)
        inside, self.genes = self.gene_map.snps.compact()
        dosages = chunk.dosages().times(as_traits(np.eye(people)))[usable][inside, :people]
        self.genotypes = standardised(dosages)
        self.chromosome = snps["CHR"].to_numpy()[inside]
        self.place = loci(self.chromosome, snps["BP"].to_numpy()[inside])
        limits = EnrichmentTest().limits(Sets())
        self.sets = match_sets(read_gene_sets([sets]), self.gene_map.genes, limits)

    def noise(self, rng, count):
        z = np.empty((len(self.genotypes), count), np.float32)
        for chromosome in np.unique(self.chromosome):
            rows = slice(*np.searchsorted(self.chromosome, [chromosome, chromosome + 1]))
            draws = standardised(rng.normal(size=(count, self.genotypes.shape[1])))
            z[rows] = sgemm(draws.shape[1] ** 0.5, self.genotypes[rows].T, draws.T, trans_a=True)
        return z

    def signal(self, rng, genes, effects):
        """Expected z-scores, with one causal SNP in each of these genes."""
        mean = np.zeros(len(self.genotypes), np.float32)
        for gene, effect in zip(genes, effects, strict=True):
            snp = rng.choice(self.genes[gene])
            near = slice(*np.searchsorted(self.place, self.place[snp] + np.array([-REACH, REACH])))
            mean[near] += effect * np.einsum("ij,j", self.genotypes[near], self.genotypes[snp])
        return mean


def standardised(rows):
    centred = rows - rows.mean(axis=1, keepdims=True)
    return (centred / np.linalg.norm(centred, axis=1, keepdims=True)).astype(np.float32)


def no_signal(panel, rng):
    return 0, None


def many_genes(mean_chi2, by_size):
    """As many causal SNPs as a fifth of the genes, chosen without regard to sets."""

    def draw(panel, rng):
        chances = panel.genes.sizes / panel.genes.sizes.sum() if by_size else None
        genes = rng.choice(len(panel.genes), len(panel.genes) // 5, by_size, chances)
        mean = panel.signal(rng, genes, rng.normal(size=len(genes)))
        return mean * ((mean_chi2 - 1) / np.mean(mean**2)) ** 0.5, None

    return draw


def strong_loci(panel, rng):
    """Five SNPs with a z of 20."""
    return panel.signal(rng, rng.choice(len(panel.genes), 5, replace=False), [20] * 5), None


def planted_set(panel, rng):
    """A set of 20 to 60 genes, 30% of which have a SNP with a z of 3.5."""
    sizes = panel.sets.genes.sizes
    planted = rng.choice(np.flatnonzero((sizes >= 20) & (sizes <= 60)))
    genes = rng.choice(panel.sets.genes[planted], round(0.3 * sizes[planted]), replace=False)
    return panel.signal(rng, genes, rng.choice([-3.5, 3.5], len(genes))), planted


SCENARIOS = {
    "No signal": no_signal,
    "Many genes": many_genes(2.5, by_size=False),
    "Many SNPs": many_genes(2.5, by_size=True),
    "Five strong loci": strong_loci,
    "Planted set": planted_set,
}


def run_traits(panel, names, scenario, part, traits):
    """Traits x nulls x (P, Q) x sets: all, or the planted one. The traits share replicates."""
    rng = np.random.default_rng([list(SCENARIOS).index(scenario), part])
    sizes, sets = panel.genes.sizes, panel.sets.genes
    scale = Scale.normal(200**2)
    cuts = choose_cuts(sizes, None, GENE_STEPS, False)
    genes = Artp(panel.genes, cuts, scale, COLUMNS, True, Arena())
    for block in reversed(range(COLUMNS // BLOCK)):
        genes.add_block(block, z := panel.noise(rng, BLOCK))
    layout = nulls.Layout(panel.genes, *panel.gene_map.extents())
    scorers = {}
    results = []
    for noise in panel.noise(rng, traits).T:
        mean, planted = SCENARIOS[scenario](panel, rng)
        z[:, 0] = noise + mean
        genes.add_block(0, z)
        done = genes.finish(range(len(sizes)))
        matrices = nulls.columns_of(done.p_tail), nulls.columns_of(done.best**2)
        if planted is not None:
            sets, scorers = Groups.of([panel.sets.genes[planted]]), {}
        for name in names:
            entropy = (int(rng.integers(2**62)),)
            evidence = nulls.Evidence(layout, COLUMNS, entropy, z[:, 0] ** 2, *matrices)
            scorers[name] = scorers.get(name) or evidence.scorer(name, sets, 1)
            found = evidence.test(name, scorers[name])
            results.append((found.reached / COLUMNS, found.q))
    return np.array(results, np.float32).reshape(traits, len(names), 2, -1)


def report(panel, names, results):
    """Print the tables, and return what the default missed."""
    found = results.pop("Planted set")[:, :, 0, 0] < 0.01
    power = found.mean(axis=0)
    own = np.array([(result[:, :, 0] < 0.05).mean(axis=0) for result in results.values()])
    rates = own.mean(axis=2)
    discoveries = np.array([(r[:, :, 1] < 0.05).any(axis=2).mean(axis=0) for r in results.values()])
    print(f"{len(panel.genes):,} genes, {own.shape[2]:,} sets.\n")
    print(f"| Null | {' | '.join(results)} | Power |\n{'|---' * (len(results) + 2)}|")
    for index, name in enumerate(names):
        cells = (
            f"{r:.3f}, {d:.2f}" for r, d in zip(rates[:, index], discoveries[:, index], strict=True)
        )
        print(f"| `{name}` | {' | '.join(cells)} | {power[index]:.3f} |")

    titles = panel.sets.table["PATHWAY"]
    suspects = np.flatnonzero(titles.str.contains("|".join(WEAK_SPOTS)))
    print(
        f"\nWorst set's rate, and worst of the {len(suspects)} that name {', '.join(WEAK_SPOTS)}:"
    )
    for (row, scenario), (index, name) in product(enumerate(results), enumerate(names)):
        rate = own[row, index]
        worst = (rate.argmax(), *suspects[np.argsort(-rate[suspects])[:1]])
        print(f"- {name}, {scenario}: " + "; ".join(f"{rate[s]:.2f} {titles[s]}" for s in worst))

    low, high = RATE_BOUNDS
    calibrated = ((low <= rates) & (rates <= high) & (discoveries <= MOST_DISCOVERIES)).all(axis=0)
    default = names.index("ranked")
    for other in np.flatnonzero(calibrated & (np.arange(len(names)) != default)):
        ours, theirs = found[:, default], found[:, other]
        print(
            f"\nOf {len(found)} planted sets, {sum(ours & ~theirs)} were found by the default and "
            f"not by {names[other]}, and {sum(theirs & ~ours)} the other way round."
        )
    if not calibrated[default]:
        return "The default null is not calibrated."
    return None if power[default] == power[calibrated].max() else "The default null has less power."


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("--bfile", "--genes", "--sets"):
        parser.add_argument(name, required=True)
    parser.add_argument("--traits", type=int, default=200)
    parser.add_argument("--nulls", nargs="+", default=list(EnrichmentTest.NULLS))
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    panel, names, parts = (
        Panel(arguments.bfile, arguments.genes, arguments.sets),
        arguments.nulls,
        4,
    )
    with ThreadPoolExecutor(arguments.threads) as pool:
        running = {}
        for scenario in SCENARIOS:
            # Differences in power are small, so that scenario gets three times the traits.
            running[scenario] = [
                pool.submit(run_traits, panel, names, scenario, part, arguments.traits // parts)
                for part in range(3 * parts if scenario == "Planted set" else parts)
            ]
    results = {name: np.vstack([job.result() for job in jobs]) for name, jobs in running.items()}
    sys.exit(report(panel, names, results))


if __name__ == "__main__":
    main()
