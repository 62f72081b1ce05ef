"""What a user can set, and the defaults. Fields are named after the command-line options."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Number
from typing import Any, ClassVar, Literal

from pathwaycli.errors import UsageError

FilePath = str | os.PathLike[str]
Progress = Callable[[Sequence[Any], str], Iterable[Any]]

STDIN = "-"
DEFAULT_PERMS = 10_000
DEFAULT_SEED = 2009
DEFAULT_GENO, REFERENCE_GENO = 0.1, 0.02
DEFAULT_MAX_PERMS = MAX_PERMS = 1_000_000
MAX_ROUND_PERMS = 10_000_000
MOST_PERMUTED = 20_000  # People. Larger studies take normal draws.
MAX_DEFAULT_THREADS = 8
DEFAULT_MEMORY = 2000  # MB


def require(holds: object, message: str) -> None:
    if not holds:
        raise UsageError(message)


def in_range(option: str, value: float | None, low: float, high: float | None = None) -> None:
    span = f"{low} or more" if high is None else f"from {low} to {high:,}"
    require(
        value is None or low <= value <= (2**63 if high is None else high),
        f"{option} must be {span}, not {value}.",
    )


def as_tuples(options: object, *names: str) -> None:
    """Let one value stand for a list of one: a string would be read letter by letter."""
    for name in names:
        value = getattr(options, name)
        if value is not None:
            single = isinstance(value, str | Number | os.PathLike)
            object.__setattr__(options, name, (value,) if single else tuple(value))


def distinct_cuts(cuts: Sequence[int] | None) -> list[int] | None:
    """As the store and the records write them."""
    return sorted(set(map(int, cuts))) if cuts else None


def _check_cuts(option: str, cuts: Sequence[int] | None) -> None:
    require(cuts is None or len(cuts), f"{option} needs at least one cut.")
    for cut in cuts or ():
        in_range(option, cut, 1, 10**9)


StudyKind = Literal["genotypes", "sumstats", "meta", "imported"]

_PEOPLE = ("keep", "remove", "geno")
_TRAIT = ("pheno", "pheno_name", "covar", "covar_name", "zero_one", "linear", "within", "condition")
_ANY_STUDY = ("extract", "exclude", "exclude_range", "chr", "gc", "gc_lambda")
_OPTIONS_OF: dict[StudyKind, tuple[str, ...]] = {
    "genotypes": ("bfile", "bfile_list", "maf", *_PEOPLE, *_TRAIT, "allow_related", "draws"),
    "sumstats": ("sumstats", "column", "sample_size", "bfile", "bfile_list", "maf", *_PEOPLE),
    "meta": ("meta",),
    "imported": ("permuted", "observed", "rows", "bfile", "bfile_list"),
}


def _option(field: str) -> str:
    return "--1" if field == "zero_one" else f"--{field.replace('_', '-')}"


@dataclass(frozen=True, kw_only=True)
class Study:
    """Where the SNP statistics come from, and which people and SNPs to analyse."""

    bfile: FilePath | None = None
    bfile_list: FilePath | None = None
    pheno: FilePath | None = None
    pheno_name: str | None = None
    covar: FilePath | None = None
    covar_name: Sequence[str] = ()
    zero_one: bool = False  # --1
    linear: bool = False
    within: FilePath | None = None
    condition: Sequence[FilePath] = ()  # SNP ids, or files of them.
    keep: FilePath | None = None
    remove: FilePath | None = None
    extract: FilePath | None = None
    exclude: FilePath | None = None
    exclude_range: Sequence[FilePath] = ()
    chr: Sequence[str | int] = ()
    maf: float = 0.01
    geno: float | None = None
    gc: bool = False
    gc_lambda: float | None = None
    allow_related: bool = False
    draws: Literal["permutation", "normal"] | None = None  # None goes by the number of people.
    sumstats: FilePath | None = None
    column: Sequence[str] = ()  # Like "P=P_T1D".
    sample_size: float | None = None
    meta: Sequence[FilePath] = ()
    observed: FilePath | None = None
    permuted: FilePath | None = None
    rows: Literal["snp", "gene"] = "snp"

    def __post_init__(self) -> None:
        as_tuples(self, "covar_name", "condition", "exclude_range", "chr", "column", "meta")
        for name, value in vars(self).items():
            require(value != "", f"{name} is empty. Give a value, or leave it out.")
        require(self.permuted or not self.observed, "--observed needs --permuted.")
        require(
            self.has_fileset or self.kind != "genotypes",
            "Study options describe a whole study: give --bfile, --sumstats, --meta or --permuted "
            "with them.",
        )
        self._refuse_options_of_other_kinds()
        require(not (self.bfile and self.bfile_list), "Give --bfile or --bfile-list, not both.")
        require(self.pheno or not self.pheno_name, "--pheno-name needs --pheno.")
        require(self.covar or not self.covar_name, "--covar-name needs --covar.")
        require(len(self.meta) != 1, "--meta needs the stores of at least two studies.")
        require(self.draws in (None, "permutation", "normal"), "--draws is permutation or normal.")
        require(self.rows in ("snp", "gene"), "--rows must be snp or gene.")
        require(self.rows == "snp" or not self.has_fileset, "--rows gene takes no --bfile.")
        in_range("--maf", self.maf, 0, 0.5)
        in_range("--geno", self.geno, 0, 1)
        in_range("--gc-lambda", self.gc_lambda, 0)
        in_range("--sample-size", self.sample_size, 1)

    def _refuse_options_of_other_kinds(self) -> None:
        own = _OPTIONS_OF[self.kind]
        for field in fields(self):
            name = field.name
            if getattr(self, name) == field.default or name in _ANY_STUDY:
                continue
            if name not in own and self.kind == "genotypes":
                owner = next(names[0] for names in _OPTIONS_OF.values() if name in names)
                raise UsageError(f"{_option(name)} needs {_option(owner)}.")
            require(name in own, f"{_option(name)} does not apply to {_option(own[0])}.")
            require(self.has_fileset or name not in _PEOPLE, f"{_option(name)} needs --bfile.")

    @property
    def kind(self) -> StudyKind:
        if self.sumstats:
            return "sumstats"
        return "meta" if self.meta else "imported" if self.permuted else "genotypes"

    @property
    def has_fileset(self) -> bool:
        return bool(self.bfile or self.bfile_list)

    @property
    def most_missing(self) -> float:
        """Missing calls weaken linkage, so a reference is filtered harder."""
        usual = REFERENCE_GENO if self.sumstats else DEFAULT_GENO
        return usual if self.geno is None else self.geno


@dataclass(frozen=True, kw_only=True)
class Genes:
    """How SNPs reach genes: by location, or by a file that lists them."""

    genes: FilePath | None = None
    window: float = 20  # kb
    assign: Literal["all", "nearest"] = "all"
    gene_type: Sequence[str] = ()  # Of a GTF or GFF3. None given means protein-coding genes.
    mapping: FilePath | None = None

    def __post_init__(self) -> None:
        as_tuples(self, "gene_type")
        by_location = self.genes or (self.window, self.assign) != (Genes.window, Genes.assign)
        require(self.genes or self.mapping, "--window, --assign and --gene-type need --genes.")
        require(self.genes or not self.gene_type, "--gene-type needs --genes.")
        require(
            not (by_location and self.mapping),
            "--mapping lists each gene's SNPs: leave out --genes, --window and --assign.",
        )
        require(self.assign in ("all", "nearest"), "--assign must be all or nearest.")
        in_range("--window", self.window, 0, 10_000)


@dataclass(frozen=True, kw_only=True)
class Replicates:
    """How replicates are made and combined into genes.

    None means the default when genes are given too, and the stored value when they are not.
    """

    perms: int | None = None
    max_perms: int | None = None
    seed: int | None = None
    snp_cuts: Sequence[int] | None = None
    classic: bool | None = None
    save_snps: bool = False

    def __post_init__(self) -> None:
        as_tuples(self, "snp_cuts")
        in_range("--perms", self.perms, 1, MAX_PERMS)
        in_range("--max-perms", self.max_perms, self.perms or 1, MAX_ROUND_PERMS)
        in_range("--seed", self.seed, 0)
        _check_cuts("--snp-cuts", self.snp_cuts)


@dataclass(frozen=True, kw_only=True)
class Sets:
    """The pathways to test. Without files, those of the --mapping file."""

    sets: Sequence[FilePath] = ()
    min_genes: int | None = None
    max_genes: int | None = None
    min_coverage: float = 0

    def __post_init__(self) -> None:
        as_tuples(self, "sets")
        in_range("--min-genes", self.min_genes, 0)
        in_range("--max-genes", self.max_genes, 1)
        if self.min_genes and self.max_genes and self.min_genes > self.max_genes:
            raise UsageError(f"--min-genes {self.min_genes} is over --max-genes {self.max_genes}.")
        in_range("--min-coverage", self.min_coverage, 0, 1)


@dataclass(frozen=True, kw_only=True)
class PathwayTest:
    """What a pathway's ARTP test combines, and at which cuts."""

    gene_cuts: Sequence[int] | None = None
    level: Literal["gene", "snp"] = "gene"

    def __post_init__(self) -> None:
        as_tuples(self, "gene_cuts")
        _check_cuts("--gene-cuts", self.gene_cuts)
        require(self.level in ("gene", "snp"), "--level must be gene or snp.")


@dataclass(frozen=True, kw_only=True)
class EnrichmentTest:
    """The null of the enrichment test, and the power of a gene's score that is its weight."""

    NULLS: ClassVar = ("ranked", "rotate", "sample", "gene", "snp")
    MIN_GENES: ClassVar = 10
    MAX_GENES: ClassVar = 500
    MIN_PERMS: ClassVar = 10

    # None means ranked or, for a study that has no replicates, rotate.
    null: Literal["ranked", "rotate", "sample", "gene", "snp"] | None = None
    weight: float = 1

    def __post_init__(self) -> None:
        require(self.null in (None, *self.NULLS), f"--null must be one of {', '.join(self.NULLS)}.")
        in_range("--weight", self.weight, 0, 10)

    def limits(self, sets: Sets) -> Sets:
        """With the default sizes filled in."""
        least = self.MIN_GENES if sets.min_genes is None else sets.min_genes
        most = sets.max_genes or self.MAX_GENES
        require(
            least <= most,
            f"No set has {least} to {most} genes. Give both --min-genes and --max-genes: their "
            f"defaults here are {self.MIN_GENES} and {self.MAX_GENES}.",
        )
        return replace(sets, min_genes=least, max_genes=most)

    @classmethod
    def check_perms(cls, perms: int | None) -> None:
        enough = perms is None or perms >= cls.MIN_PERMS
        require(enough, f"Enrichment needs a --perms of at least {cls.MIN_PERMS}.")


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where results go and what the run may use. Nothing here changes a result."""

    out: FilePath = "pathway"
    store: FilePath | None = None
    threads: int | None = None
    memory: int | None = None  # MB
    force: bool = False
    parallel: tuple[int, int] | None = None  # This task's number, from 1, and the number of tasks.
    scheduler: str | None = None  # A Dask scheduler's address, or "slurm".
    workers: int | None = None  # Slurm jobs to start.
    progress: Progress = lambda steps, label: steps

    def __post_init__(self) -> None:
        require(
            os.path.basename(self.out) not in ("", ".", ".."),
            f"--out is the start of file names, as in results/run, not a folder: '{self.out}'.",
        )
        in_range("--threads", self.threads, 1, 1024)
        in_range("--memory", self.memory, 1)
        in_range("--workers", self.workers, 1, 10_000)
        require(self.scheduler == "slurm" or not self.workers, "--workers needs --scheduler slurm.")
        require(not (self.parallel and self.scheduler), "Give --parallel or --scheduler, not both.")
        if self.parallel:
            in_range("The N of --parallel K N", self.parallel[1], 1, 100_000)
            in_range("The K of --parallel K N", self.parallel[0], 1, self.parallel[1])

    def path(self, suffix: str) -> str:
        return f"{os.fspath(self.out)}.{suffix}"
