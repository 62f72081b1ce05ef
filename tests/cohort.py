"""Synthetic cohorts for the tests and the benchmarks, made without the package."""

from pathlib import Path

import numpy as np
import pandas as pd

MISSING = 3
SPACING = 5000


def draw_dosages(
    rng, people, snps, missing=0.0, ancestry=None, linkage=0.8, rarest=0.05, commonest=0.5
):
    """SNPs x people. Each haplotype keeps its quantile from SNP to SNP, or draws a new one."""
    dosages = np.empty((snps, people), np.uint8)
    quantile = rng.random((2, people), np.float32)
    for snp in range(snps):
        draw = rng.random((2, people), np.float32)
        quantile = np.where(draw < linkage, quantile, (draw - linkage) / (1 - linkage))
        frequency = rng.uniform(rarest, commonest)
        if ancestry is not None:
            frequency = frequency * (1 + rng.uniform(-0.6, 0.6) * ancestry)
        dosages[snp] = (quantile < frequency).sum(axis=0)
        dosages[snp, rng.choice(people, rng.binomial(people, missing))] = MISSING
    return dosages


def imputed(dosages):
    values = np.where(dosages == MISSING, np.nan, dosages)
    means = np.nansum(values, axis=1) / np.maximum(1, (dosages != MISSING).sum(axis=1))
    return np.where(np.isnan(values), means[:, None], values)


def pack(dosages):
    calls = np.pad(np.array([3, 2, 0, 1], np.uint8)[dosages], ((0, 0), (0, -dosages.shape[1] % 4)))
    return sum(calls[:, slot::4] << 2 * slot for slot in range(4))


def write_rows(path, rows, delimiter="\t"):
    Path(path).write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    return Path(path)


def make_bim(chromosomes):
    bim = pd.DataFrame({"CHR": chromosomes})
    position = (bim.groupby("CHR").cumcount() + 1) * SPACING
    return bim.assign(SNP=[f"rs{i + 1}" for i in bim.index], CM=0, BP=position, A1="A", A2="G")


def write_fileset(prefix, dosages, bim=None, status=None):
    snps, people = dosages.shape
    bim = make_bim([1] * snps) if bim is None else bim
    status = [-9] * people if status is None else status
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + pack(dosages).tobytes())
    write_rows(f"{prefix}.bim", bim.itertuples(index=False))
    write_rows(f"{prefix}.fam", ((f"s{i}", f"s{i}", 0, 0, 1, s) for i, s in enumerate(status)))
    return prefix


def write_values(path, **columns):
    rows = ((f"s{i}", f"s{i}", *row) for i, row in enumerate(zip(*columns.values(), strict=True)))
    return write_rows(path, [("FID", "IID", *columns), *rows])


def write_cohort(prefix, people, snps, genes, sets, missing=0.002, planted=0.0, seed=1):
    """A fileset with .pheno (CC, QT), .covar, .genes and .gmt.

    Genes tile the SNPs. With `planted`, eight genes of the set PLANTED share that much of the
    liability's variance.
    """
    rng = np.random.default_rng(seed)
    Path(prefix).parent.mkdir(parents=True, exist_ok=True)
    sizes = 1 + rng.multinomial(snps - genes, rng.dirichlet(np.ones(genes)))
    bim = make_bim(np.repeat(1 + 22 * np.arange(genes) // genes, sizes))
    last = np.cumsum(sizes) - 1
    first, middle = last - sizes + 1, last - sizes // 2
    names = np.array([f"GENE{number + 1}" for number in range(genes)])
    places = bim["CHR"].to_numpy()[first], bim["BP"].to_numpy()[first], bim["BP"].to_numpy()[last]
    write_rows(f"{prefix}.genes", zip(*places, names, strict=True))

    set_sizes = rng.integers(10, 90, sets).clip(max=genes // 8) if sets > 1 else [genes]
    members = [rng.choice(genes, size, replace=False) for size in set_sizes]
    titles = ["PLANTED" if planted and not s else f"SET{s + 1}" for s in range(sets)]
    write_rows(
        f"{prefix}.gmt", ([t, "na", *names[m]] for t, m in zip(titles, members, strict=True))
    )

    dosages = draw_dosages(rng, people, snps, missing)
    causal = imputed(dosages[middle[members[0][:8]]])
    genetic = ((causal.T - causal.mean(axis=1)) / causal.std(axis=1)).sum(axis=1)
    age, sex = rng.integers(30, 80, people), rng.integers(1, 3, people)
    components = {f"PC{number}": rng.normal(size=people).round(3) for number in (1, 2, 3)}
    liability = (
        planted**0.5 * genetic / genetic.std()
        + (1 - planted) ** 0.5 * rng.normal(size=people)
        + 0.015 * (age - 55)
        + 0.2 * (sex - 1.5 + components["PC1"])
    )
    status = 1 + (liability > 0)
    write_fileset(prefix, dosages, bim, status)
    write_values(f"{prefix}.pheno", CC=status, QT=liability.round(4))
    write_values(f"{prefix}.covar", AGE=age, SEX=sex, **components)
    return prefix
