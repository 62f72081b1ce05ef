"""The built-in model of genotypes: haplotype blocks, each with its own genealogy."""

import numpy as np

_FOUNDERS = 24  # Haplotypes of a block.
_BLOCK_SNPS = 12  # On average.
_GENEALOGIES = 256
_RAREST = 0.05
_NOISE = 0.005  # Share of alleles that differ from their founder's.


def _genealogy(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each branch of a coalescent tree: the founders below it, and its chance of a mutation."""
    lineages, born = list(np.eye(_FOUNDERS, dtype=bool)), [0.0] * _FOUNDERS
    clades, lengths, now = [], [], 0.0
    while (count := len(lineages)) > 1:
        now += rng.exponential(2 / (count * (count - 1)))
        for index in sorted(rng.choice(count, 2, replace=False), reverse=True):
            clades.append(lineages.pop(index))
            lengths.append(now - born.pop(index))
        lineages.append(clades[-1] | clades[-2])
        born.append(now)
    frequency = np.mean(clades, axis=1)
    # An array carries common SNPs, and few that repeat one another, so branch length counts little.
    chances = np.sqrt(lengths) * (np.minimum(frequency, 1 - frequency) >= _RAREST)
    return np.array(clades) ^ (frequency > 0.5)[:, None], chances / chances.sum()


def draw_genotypes(rng: np.random.Generator, snps: int, people: int) -> np.ndarray:
    """Copies of the minor allele, SNPs x people."""
    genealogies = [_genealogy(rng) for _ in range(min(_GENEALOGIES, snps))]
    dosages = np.empty((snps, people), np.uint8)
    founder, done = rng.integers(_FOUNDERS, size=2 * people), 0
    while done < snps:
        size = min(snps - done, rng.geometric(1 / _BLOCK_SNPS))
        # Between blocks, some haplotypes recombine; at a hotspot, the genealogy changes too.
        if done == 0 or rng.random() < 0.5:
            clades, chances = genealogies[rng.integers(len(genealogies))]
        moves = rng.random(2 * people) < rng.uniform(0.2, 0.8)
        founder[moves] = rng.integers(_FOUNDERS, size=np.count_nonzero(moves))
        alleles = clades[rng.choice(len(clades), size, p=chances)].take(founder, axis=1)
        alleles.reshape(-1)[rng.integers(alleles.size, size=round(_NOISE * alleles.size))] ^= True
        dosages[done : done + size] = alleles[:, :people].view(np.uint8) + alleles[:, people:]
        done += size
    return dosages
