"""Reading and checking a study of each kind. Nothing is written here."""

import logging
import os
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathwaycli.errors import InputGone, PathwayError
from pathwaycli.formats.binary import scratch_file
from pathwaycli.formats.plink import Bed, Filesets, read_fileset_list
from pathwaycli.formats.sumstats import Sumstats
from pathwaycli.options import FilePath, Study
from pathwaycli.stages.job import Job
from pathwaycli.stages.sources import StoredSnps, check_replicable, member_name
from pathwaycli.store import Settings, Store, StudyEntry
from pathwaycli.store.manifest import is_store
from pathwaycli.study.cohort import read_conditions, scan_cohort, takes_normal_draws
from pathwaycli.study.dropped import log_dropped
from pathwaycli.study.imported import scan_imported
from pathwaycli.study.meta import Contribution, scan_meta
from pathwaycli.study.people import choose_people, choose_reference
from pathwaycli.study.scan import (
    SNP_BYTES,
    Genotyped,
    Imported,
    Member,
    Scan,
    coarse_digest,
    digest,
)
from pathwaycli.study.snps import in_genome_order, screen_snps
from pathwaycli.study.sumstats import scan_with_reference, scan_without_reference

log = logging.getLogger(__name__)

_FEW_SNPS = 10_000
_GENOTYPED_SNP_BYTES, _PERSON_BYTES = 2 * SNP_BYTES, 1000  # At the peak, in all their tables.
_READING_BYTES = 300 * 10**6
_SEED_GAP = 2**40


@dataclass(frozen=True)
class StudyPlan:
    scan: Scan
    entry: StudyEntry | None  # None when no study was given and the stored one serves.
    is_new: bool


def _filesets(study: Study, job: Job) -> Filesets:
    files = Filesets(
        read_fileset_list(study.bfile_list) if study.bfile_list else [study.bfile or ""]
    )
    people = len(files.fam.iid.lines)
    job.workers.reserve(
        files.snps * _GENOTYPED_SNP_BYTES + people * _PERSON_BYTES,
        f"{files.snps:,} SNPs of {people:,} people",
    )
    return files


def _read_snps(study: Study, files: Filesets, job: Job) -> tuple[pd.DataFrame, list[Bed]]:
    bim, beds = files.read(job.store.beds())
    log.info(f"{len(bim):,} SNPs in {study.bfile_list or study.bfile}.")
    return in_genome_order(bim), beds


def _common_settings(study: Study) -> Settings:
    factor = None if study.gc_lambda is None else float(study.gc_lambda)
    return {"kind of study": study.kind, "--gc": study.gc, "--gc-lambda": factor}


def _statistics(snps: pd.DataFrame) -> str:
    """VARIANCE follows from the reference, and its rounding is the BLAS's."""
    return coarse_digest(snps[column] for column in snps if column != "VARIANCE")


def _genotyped(study: Study, job: Job) -> StudyEntry:
    files = _filesets(study, job)
    snps, beds = _read_snps(study, files, job)
    conditions = read_conditions(study.condition, snps, beds) if study.condition else []
    people = choose_people(study, files.fam, conditions)
    count = len(people.covariates)  # Each is held raw, orthogonal and weighted.
    job.workers.reserve(3 * 8 * count * len(people.rows), f"{count:,} covariates")
    screen_snps(study, snps)
    settings = _common_settings(study) | {
        "genotypes": [bed.digest for bed in beds],
        "people": digest(people.rows, people.iids, people.sex),
        "trait values": digest(people.trait, np.array(people.binary)),
        "covariates": digest(*(values for _, values in people.covariates)),
        "clusters": digest(people.clusters),
        "SNPs": digest(*(snps[column] for column in snps)),
        "--maf": float(study.maf),
        "--geno": float(study.most_missing),
        "--draws": "normal" if takes_normal_draws(study, people) else "permutation",
    }
    job.store.check_replaceable("study", settings, job.run.force)
    stored = job.store.scan() if settings == job.store.settings("study") else None
    if stored and isinstance(stored.origin, Genotyped):
        log.info("The store already holds this study.")
        facts = replace(stored.facts, covariates=people.adjusted_for, people_dropped=people.dropped)
        return StudyEntry(
            settings, replace(stored, facts=facts, origin=stored.origin.moved_to(beds))
        )
    return StudyEntry(settings, scan_cohort(study, beds, people, snps, job.workers))


def _summarised(study: Study, job: Job) -> tuple[Scan, Settings]:
    assert study.sumstats
    file = Sumstats(study.sumstats, study.column)
    if not study.has_fileset:
        return scan_without_reference(study, file, job.workers), {"reference": None}
    files = _filesets(study, job)
    job.workers.require(_READING_BYTES, f"The rows of {study.sumstats}")
    (snps, beds), people = _read_snps(study, files, job), choose_reference(study, files.fam)
    reference = [digest(people.rows, people.sex), *(bed.digest for bed in beds)]
    return scan_with_reference(study, file, beds, people, snps, job.workers), {
        "reference": reference
    }


def _imported(study: Study, job: Job) -> tuple[Scan, Settings]:
    bim = _read_snps(study, _filesets(study, job), job)[0] if study.has_fileset else None
    scratch = job.store.enter_context(scratch_file(job.run.path("store")))
    scan = scan_imported(study, bim, scratch, job.workers)
    assert isinstance(scan.origin, Imported)
    return scan, {"replicates": scan.origin.digest(), "--rows": study.rows}


def _contribution(path: FilePath, job: Job) -> tuple[Contribution, int | None]:
    """With the seed of its stored replicates, if those serve."""
    name = os.fspath(path)
    if not is_store(name) and os.path.isdir(f"{name}.store"):
        name += ".store"
    if os.path.realpath(name) == os.path.realpath(job.store.path):
        raise PathwayError(f"{name} is one of the studies. Give the meta-analysis its own --out.")
    if not is_store(name):
        raise PathwayError(f"{name} is not the store of a study. Make one with pathway assoc.")
    store = job.store.enter_context(Store(name))
    store.hold()
    scan, stored = store.scan(), store.settings("replicates")
    if scan.facts.kind in ("meta", "imported"):
        raise PathwayError(f"{name} is not from genotypes or --sumstats, as --meta needs.")
    job.workers.reserve(3 * len(scan.snps) * SNP_BYTES, f"The {len(scan.snps):,} SNPs of {name}")
    rows, most, seed = np.arange(len(scan.snps)), scan.facts.most_perms, None
    try:
        if most != 0:
            check_replicable(scan)
    except InputGone as error:
        if not stored or not all(shard.done and shard.has_snps for shard in store.shards()):
            raise PathwayError(
                f"{name} has neither its genotypes nor a SNP matrix from permute --save-snps: "
                f"{error}"
            ) from None
        rows = rows[StoredSnps(store.shards(), store.gene_map().snps, scan, job.workers).holds()]
        most, seed = stored["--perms"], stored["--seed"]
        log.info(
            f"{name} serves without genotypes: {most:,} replicates of its "
            f"{len(rows):,} SNPs in genes."
        )
    from_disk = seed is not None
    member = Member(os.path.abspath(name), member_name(store, from_disk), from_disk, 0)
    return Contribution(name, member, scan, rows, most), seed


def _pooled(study: Study, job: Job) -> tuple[Scan, Settings]:
    """Cohorts with the same ids and the same order of trait values have one key, so their draws
    are kept apart by the seed."""
    found = [_contribution(path, job) for path in study.meta]
    uses = Counter(one.scan.facts.key for one, seed in found if seed is not None)
    studies = []
    for one, seed in found:
        if seed is None:
            one = replace(
                one, member=replace(one.member, seed_offset=uses[one.scan.facts.key] * _SEED_GAP)
            )
            uses[one.scan.facts.key] += 1
        studies.append(one)
    scan = scan_meta(study, studies)
    stored = [(one.scan.facts.key, seed) for one, seed in found if seed is not None]
    if len(set(stored)) < len(stored):
        raise PathwayError(
            "Two of the stores have the same random draws. Make one again with another --seed."
        )
    return scan, {"studies": [one.member.study for one in studies]}


def plan_study(study: Study | None, job: Job) -> StudyPlan:
    log.info(f"Store: {job.store.path}.")
    if study is None:
        scan = job.store.scan()
        job.workers.reserve(len(scan.snps) * SNP_BYTES, f"{len(scan.snps):,} SNPs")
        log.info(f"Stored study: {len(scan.snps):,} SNPs; {scan.facts}.")
        return StudyPlan(scan, None, is_new=False)

    if study.kind == "genotypes":
        entry = _genotyped(study, job)
    else:
        read = {"sumstats": _summarised, "imported": _imported, "meta": _pooled}[study.kind]
        scan, own = read(study, job)
        entry = StudyEntry(
            _common_settings(study) | own | {"SNP statistics": _statistics(scan.snps)}, scan
        )
        job.store.check_replaceable("study", entry.settings, job.run.force)
    count, rows = len(entry.scan.snps), "genes" if study.rows == "gene" else "SNPs"
    log_dropped(entry.scan.dropped)
    log.info(f"{count:,} {rows} analysed: {entry.scan.facts}.")
    if study.gc and study.gc_lambda is None and count < _FEW_SNPS:
        log.warning(f"--gc rests on {count:,} SNPs. Prefer a genome-wide --gc-lambda.")
    return StudyPlan(entry.scan, entry, entry.settings != job.store.settings("study"))
