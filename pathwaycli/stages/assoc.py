"""Define the study, filter it, and test each SNP."""

import logging

import pandas as pd

from pathwaycli.methods.pvalues import inflation, probabilities
from pathwaycli.options import Run, Study
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.studies import StudyPlan, plan_study
from pathwaycli.stages.tables import snp_table
from pathwaycli.store import ReplicatesEntry, StudyEntry

log = logging.getLogger(__name__)


def _write_tables(study: StudyEntry, job: Job) -> pd.DataFrame:
    scan, table = study.scan, snp_table(study.scan)
    log.info(f"Genomic inflation factor (lambda): {inflation(scan.snps['LOGP'].to_numpy()):.4f}.")
    if study.settings["--gc"] or study.settings["--gc-lambda"] is not None:
        log.info(f"Genomic control divides the observed chi-squares by {scan.facts.deflation:.4f}.")
        table["P_GC"] = probabilities(scan.neg_log_p())
    job.write(table, "assoc.tsv")
    job.write(scan.dropped, "assoc.dropped.tsv")
    return table


def commit(
    study: StudyPlan, job: Job, replicates: ReplicatesEntry | None = None, share: bool = False
) -> pd.DataFrame | None:
    """The first step that writes: put the plans in the store, and write a given study's tables."""
    if study.entry or replicates or share:
        job.store.declare(study.entry, replicates, job.run.force, share)
    else:
        job.store.hold()
    if study.is_new:
        job.outdate()
    return _write_tables(study.entry, job) if study.entry and job.writes_tables else None


def assoc(study: Study, *, run: Run | None = None) -> pd.DataFrame:
    """Test each SNP, start the store, and return the table written to OUT.assoc.tsv."""
    with start_job(run, study) as job:
        return commit(plan_study(study, job), job)
