"""Each command-line option, defined once. Defaults and ranges belong to pathwaycli.options."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

import click

from pathwaycli.cli.parsing import Option, split_cuts, split_names, split_numbers
from pathwaycli.options import (
    DEFAULT_GENO,
    DEFAULT_MAX_PERMS,
    DEFAULT_MEMORY,
    DEFAULT_PERMS,
    DEFAULT_SEED,
    MAX_DEFAULT_THREADS,
    MOST_PERMUTED,
    REFERENCE_GENO,
    EnrichmentTest,
    Genes,
    Replicates,
    Run,
    Sets,
    Study,
)
from pathwaycli.page import DEFAULT_TOP, MOST_TOP
from pathwaycli.simulation.options import Simulation
from pathwaycli.simulation.presets import DEFAULT, DEFAULT_VARIANCE, PRESETS

T = TypeVar("T")
_PATHS = ("FILE", "FILES", "PREFIX", "FOLDER", "STORES", "RANGES")
GROUPS = {"study": Study, "genes": Genes, "replicates": Replicates, "sets": Sets}
Spec = tuple[tuple[str, ...], dict[str, Any]]


def _value(name: str, metavar: str, text: str, **more: Any) -> Spec:
    kind = {"N": int, "MB": int, "X": float, "KB": float}.get(metavar, str)
    if metavar in _PATHS:
        more["shell_complete"] = click.Path().shell_complete
    return (name,), {"metavar": metavar, "help": text, "type": kind, **more}


def _choice(name: str, choices: Sequence[str], text: str) -> Spec:
    return (name,), {"type": click.Choice(choices, case_sensitive=False), "help": text}


def _flag(name: str, text: str, *field: str) -> Spec:
    return (name, *field), {"is_flag": True, "default": None, "help": text}


def _names(name: str, metavar: str, text: str) -> Spec:
    return _value(name, metavar, text, multiple=True, callback=split_names)


def _numbers(name: str, kind: type, text: str) -> Spec:
    return _value(name, "LIST", text, multiple=True, callback=partial(split_numbers, kind))


def _cuts(name: str, text: str) -> Spec:
    return _value(name, "CUTS", text, multiple=True, callback=split_cuts)


def _section(title: str, *specs: Spec) -> Callable[[T], T]:
    def decorate(command: Any) -> Any:
        for names, settings in reversed(specs):
            command = click.option(*names, cls=Option, section=title, **settings)(command)
        return command

    return decorate


def given(group: type[T], values: dict[str, Any]) -> T | None:
    """The group of options, if the user gave any of them."""
    names = (field.name for field in fields(group))  # type: ignore[arg-type]
    chosen = {name: values[name] for name in names if values.get(name) not in (None, (), [])}
    return group(**chosen) if chosen else None


def given_groups(values: dict[str, Any], *names: str) -> dict[str, Any]:
    """These arguments of a stage."""
    return {name: given(GROUPS[name], values) for name in names}


_SNP_CUTS = _cuts(
    "--snp-cuts",
    "Numbers of best SNPs to try in a gene, as in 1 or 1-5. [default: by gene size]",
)
_GENE_CUTS = _cuts(
    "--gene-cuts",
    "Numbers of best genes (SNPs with --level snp) to try in a pathway, as in 5 or 5-50:5. "
    "[default: by set size]",
)
_CLASSIC = _flag("--classic", "ARTP exactly as in Yu 2009.")

study = _section(
    "Study",
    _value("--bfile", "PREFIX", "PLINK .bed, .bim and .fam files."),
    _value("--bfile-list", "FILE", "Filesets of the same people, one prefix a line."),
    _value("--pheno", "FILE", "FID, IID and traits. [default: the .fam's trait]"),
    _value("--pheno-name", "NAME", "The trait, when --pheno has several."),
    _value("--covar", "FILE", "FID, IID and covariates, as numbers or words."),
    _names("--covar-name", "NAMES", "Covariates, as in AGE,PC1-PC5. [default: all]"),
    _flag("--1", "0 is a control and 1 a case, not 1 and 2.", "zero_one"),
    _flag("--linear", "The trait is quantitative, whatever its values."),
    _value(
        "--within", "FILE", "FID, IID and cluster: permute inside clusters, and adjust for them."
    ),
    _names("--condition", "SNPS", "Adjust for these SNPs: ids, or a file of them."),
    _value("--keep", "FILE", "Analyse only these people."),
    _value("--remove", "FILE", "Leave out these people."),
    _value("--extract", "FILE", "Analyse only these SNPs."),
    _value("--exclude", "FILE", "Leave out these SNPs."),
    _value(
        "--exclude-range",
        "RANGES",
        "Leave out SNPs in a file's ranges, in a range like 8:8000000-12000000, or in mhc.",
        multiple=True,
    ),
    _names("--chr", "CODES", "Analyse only these chromosomes, as in 1-4,22."),
    _value("--maf", "X", f"Least minor allele frequency. [default: {Study.maf}]"),
    _value(
        "--geno",
        "X",
        f"Most missing calls. [default: {DEFAULT_GENO}; in a reference, {REFERENCE_GENO}]",
    ),
    _flag("--gc", "Divide the observed chi-squares by the inflation factor."),
    _value("--gc-lambda", "X", "Genomic control with this factor."),
    _flag("--allow-related", "Go on although the .fam shows close relatives."),
    _choice(
        "--draws",
        ["permutation", "normal"],
        f"How replicates are made. [default: normal for over {MOST_PERMUTED:,} people]",
    ),
)
other_studies = _section(
    "Other studies",
    _value("--sumstats", "FILE", "Summary statistics. --bfile is then their LD reference."),
    _value("--column", "ROLE=NAME", "Its columns, as in P=P_T1D or FREQ=none.", multiple=True),
    _value("--sample-size", "X", "Its effective sample size, which weighs it in --meta."),
    _value("--meta", "STORES", "Meta-analyse the studies of these stores.", multiple=True),
    _value("--permuted", "FILE", "Replicates from ARTP, GenGen, PLINK or pathway export."),
    _value("--observed", "FILE", "The observed values; for PLINK's replicates, its report."),
    _choice("--rows", ["snp", "gene"], "What those files hold. [default: snp]"),
)
genes = _section(
    "Genes",
    _value("--genes", "FILE", "Gene locations: PLINK ranges, gene.loc, BED, GTF or GFF3."),
    _value("--window", "KB", f"Margin around each gene. [default: {Genes.window}]"),
    _choice(
        "--assign",
        ["all", "nearest"],
        f"A SNP's genes among those in reach. [default: {Genes.assign}]",
    ),
    _names("--gene-type", "TYPES", "Biotypes of a GTF or GFF3, or all. [default: protein_coding]"),
    _value("--mapping", "FILE", "Each gene's SNPs: a table, .set or .genes.annot."),
)
replicates = _section(
    "Replicates",
    _value("--perms", "N", f"Number of replicates. [default: {DEFAULT_PERMS}]"),
    _value(
        "--max-perms",
        "N",
        "Rows at the floor get up to so many. "
        f"[default: {DEFAULT_MAX_PERMS}, for as many rows as a budget allows]",
    ),
    _SNP_CUTS,
    _CLASSIC,
    _flag("--save-snps", "Keep the SNP matrix whatever its size, for --meta elsewhere."),
    _value("--scheduler", "ADDRESS", "Make the shards on this Dask cluster, or on slurm."),
    _value("--workers", "N", "Jobs that --scheduler slurm starts. [default: 8]"),
)
sets = _section(
    "Pathways",
    _value(
        "--sets",
        "FILES",
        "GMT or MAGMA files, or pairs. [default: those of --mapping]",
        multiple=True,
    ),
    _value("--min-genes", "N", "Fewest genes with SNPs in a set."),
    _value("--max-genes", "N", "Most genes with SNPs in a set."),
    _value("--min-coverage", "X", "Least share of a set's genes that have SNPs."),
)
pathway_test = _section(
    "Pathways",
    _choice("--level", ["gene", "snp"], "Combine a pathway's genes, or its SNPs. [default: gene]"),
    _GENE_CUTS,
)
enrichment_test = _section(
    "Pathways",
    _choice(
        "--null",
        EnrichmentTest.NULLS,
        "How replicates are made. [default: ranked; without genotypes, rotate]",
    ),
    _value(
        "--weight",
        "X",
        f"A gene weighs its score to this power. [default: {EnrichmentTest.weight}]",
    ),
)
simulation = _section(
    "Cohort",
    _choice("--preset", list(PRESETS), "A design of Yu 2009 or Guo 2009."),
    _numbers("--cases", int, "[default: 1000]"),
    _numbers("--controls", int, "[default: as many as cases]"),
    _numbers(
        "--odds-ratio",
        float,
        f"Per minor allele of a causal SNP. [default: {DEFAULT.effects[0][1]}]",
    ),
    _numbers("--samples", int, "People with a quantitative trait."),
    _numbers(
        "--variance",
        float,
        f"Each causal gene's share of that trait. [default: {DEFAULT_VARIANCE}]",
    ),
    _numbers("--causal-genes", int, f"Each has one causal SNP. [default: {DEFAULT.effects[0][0]}]"),
    _value("--causal-set", "NAME", "The set that they are drawn from. [default: the first]"),
    _value(
        "--causal-maf",
        "X",
        f"Least frequency sought in a causal SNP. [default: {Simulation.causal_maf}]",
    ),
    _flag("--untyped", "Leave the causal SNPs out of the data."),
    _value("--gene-count", "N", f"Genes of the built-in genome. [default: {DEFAULT.genes}]"),
    _value(
        "--gene-snps", "N", f"Their mean number of SNPs. [default: {DEFAULT.snps // DEFAULT.genes}]"
    ),
    _value("--set-count", "N", f"Its sets. [default: {DEFAULT.sets}]"),
    _value("--bfile", "PREFIX", "Resample this panel's genes instead."),
    _value("--sets", "FILES", "The panel's sets, as GMT files.", multiple=True),
    _flag("--trait-only", "Draw a quantitative trait for the panel's own people."),
)
power = _section(
    "Power",
    _value("--replicates", "N", "Cohorts to analyse for each setting."),
    _value("--alpha", "X", f"Significance level. [default: {Simulation.alpha}]"),
    _value("--perms", "N", f"Permutations of each cohort. [default: {DEFAULT.perms}]"),
    _SNP_CUTS,
    _GENE_CUTS,
    _CLASSIC,
    _flag("--also-classic", "Report the default and --classic, on the same cohorts."),
)
matrix = _section(
    "Matrix",
    _choice("--level", ["gene", "snp"], "Which matrix. [default: gene]"),
    _names("--id", "NAMES", "Only these genes or SNPs."),
    _value("--id-file", "FILE", "Only the genes or SNPs in this file."),
)
parallel = _section(
    "Replicates",
    (
        ("--parallel",),
        {"metavar": "K N", "type": (int, int), "help": "Be task K of a job array of N."},
    ),
)
page = _section(
    "Report",
    _value("--top", "N", f"Pathways shown in detail, up to {MOST_TOP}. [default: {DEFAULT_TOP}]"),
    _names("--figures", "FORMATS", "Also save each figure, as png, svg or pdf."),
)
run = _section(
    "Run",
    _value("--out", "PREFIX", f"Start of all output names. [default: {Run.out}]"),
    _value("--store", "FOLDER", "Where work is kept. [default: OUT.store]"),
    _value("--seed", "N", f"Seed of new replicates. [default: {DEFAULT_SEED}]"),
    _value(
        "--threads",
        "N",
        f"[default: the cores allowed; outside a job, up to {MAX_DEFAULT_THREADS}]",
    ),
    _value(
        "--memory", "MB", f"Most memory to use. [default: {DEFAULT_MEMORY}, or the limit if less]"
    ),
    _flag("--force", "Discard stored replicates, or files, that are in the way."),
    _flag("--silent", "Print only errors. The log file is still written."),
    _flag("--stdout", "Send the last table to standard output."),
)
