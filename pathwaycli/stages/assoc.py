"""Define the study, filter it, and test each SNP."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathwaycli.formats.plink import read_fileset_list, read_filesets
from pathwaycli.methods.pvalues import inflation, probabilities
from pathwaycli.options import Run, Study
from pathwaycli.stages.job import Job, start_job
from pathwaycli.store import Settings
from pathwaycli.study.cohort import Cohort, digest, test_snps
from pathwaycli.study.dropped import log_dropped
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import TEST_NAMES
from pathwaycli.study.people import People, choose_people
from pathwaycli.study.snps import screen_snps

log = logging.getLogger(__name__)

_FEW_SNPS = 10_000


@dataclass(frozen=True)
class StudyPlan:
    """A study that has been read and checked. Nothing has been written yet."""

    cohort: Cohort
    settings: Settings | None  # None when no study was given and the stored one serves.
    is_new: bool


def _settings(study: Study, genotypes: Genotypes, people: People, snps: pd.DataFrame) -> Settings:
    return {
        "genotypes": [bed.digest for bed in genotypes.beds],
        "people": digest(people.rows, people.iids),
        "trait values": digest(people.trait, np.array(people.binary)),
        "covariates": digest(*(values for _, values in people.covariates)),
        "SNPs": digest(*(snps[column].to_numpy() for column in snps)),
        "--maf": float(study.maf),
        "--geno": float(study.geno),
        "--gc": study.gc,
        "--gc-lambda": None if study.gc_lambda is None else float(study.gc_lambda),
    }


def plan_study(study: Study | None, job: Job) -> StudyPlan:
    log.info(f"Store: {job.store.path}.")
    if study is None:
        cohort = job.store.cohort()
        log.info(
            f"Stored study: {len(cohort.genotypes.people):,} people, {len(cohort.snps):,} SNPs."
        )
        return StudyPlan(cohort, None, is_new=False)

    fam, bim, beds = read_filesets(
        read_fileset_list(study.bfile_list) if study.bfile_list else [study.bfile or ""]
    )
    people = choose_people(study, fam)
    log.info(f"{len(bim):,} SNPs in {study.bfile_list or study.bfile}.")
    genotypes, snps = Genotypes(beds, people.rows), screen_snps(study, bim)
    settings = _settings(study, genotypes, people, snps)
    job.store.check_replaceable("study", settings, job.run.force)
    if is_new := settings != job.store.settings("study"):
        cohort = test_snps(study, genotypes, people, snps, job.workers)
    else:
        log.info("The store already holds this study.")
        cohort = replace(job.store.cohort(), genotypes=genotypes)  # Its files may have moved.
    log_dropped(cohort.dropped)
    log.info(f"{len(cohort.snps):,} SNPs analysed: {TEST_NAMES[cohort.model.kind]}.")
    if study.gc and study.gc_lambda is None and len(cohort.snps) < _FEW_SNPS:
        log.warning(f"--gc rests on {len(cohort.snps):,} SNPs. Prefer a genome-wide --gc-lambda.")
    return StudyPlan(cohort, settings, is_new)


def write_study(settings: Settings, cohort: Cohort, job: Job) -> pd.DataFrame:
    if settings != job.store.settings("study"):
        job.outdate()
    job.store.put_study(settings, cohort)
    snps, z = cohort.snps, cohort.snps["Z"].to_numpy()
    beta, error = cohort.model.effects(z, snps["VARIANCE"].to_numpy())
    neg_log = cohort.model.neg_log_p(z)
    table = snps[["CHR", "BP", "SNP", "A1", "A2", "N", "FREQ"]].assign(
        BETA=beta, SE=error, Z=beta / error, P=probabilities(neg_log)
    )
    log.info(f"Genomic inflation factor (lambda): {inflation(neg_log):.4f}.")
    if settings["--gc"] or settings["--gc-lambda"] is not None:
        log.info(f"Genomic control divides the observed chi-squares by {cohort.deflation:.4f}.")
        table["P_GC"] = probabilities(cohort.neg_log_p())
    job.write(table, "assoc.tsv")
    job.write(cohort.dropped, "assoc.dropped.tsv")
    return table


def assoc(study: Study, *, run: Run | None = None) -> pd.DataFrame:
    """Test each SNP, start the store, and return the table written to OUT.assoc.tsv."""
    with start_job(run) as job:
        plan = plan_study(study, job)
        assert plan.settings
        return write_study(plan.settings, plan.cohort, job)
