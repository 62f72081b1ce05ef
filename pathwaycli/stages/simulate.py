"""A cohort with a known truth, or the power of the tests over many."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.formats.binary import sha256
from pathwaycli.formats.output import table_text
from pathwaycli.formats.plink import BED_HEADER
from pathwaycli.options import (
    DEFAULT_SEED,
    EnrichmentTest,
    Genes,
    PathwayTest,
    Replicates,
    Run,
    Sets,
    require,
)
from pathwaycli.simulation.cohorts import Simulated, draw_cohort
from pathwaycli.simulation.design import Design, make_design
from pathwaycli.simulation.options import Simulation
from pathwaycli.simulation.presets import Method
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.power import Trial, power_table, tested_part

log = logging.getLogger(__name__)

_FILESET, _COMPANIONS = ("bed", "bim", "fam"), ("pheno", "genes", "gmt", "truth.tsv")
_RECORD = "sha256"


def _earlier_files(run: Run) -> dict[str, str]:
    """The digests of those files at OUT that are still as a simulation wrote them."""
    record = Path(run.path(_RECORD))
    recorded = set(record.read_bytes().split()) if record.exists() else set()
    paths = ((suffix, run.path(suffix)) for suffix in _FILESET + _COMPANIONS)
    digests = {suffix: sha256(path) for suffix, path in paths if recorded and os.path.isfile(path)}
    return {suffix: digest for suffix, digest in digests.items() if digest.encode() in recorded}


def _refuse_to_overwrite(
    suffixes: Sequence[str], earlier: Collection[str], inputs: Iterable[object], run: Run
) -> None:
    """OUT.bed or OUT.pheno may well be someone's real data."""
    read = {os.path.realpath(str(path)) for path in inputs if path}
    for suffix in suffixes:
        path = run.path(suffix)
        if os.path.realpath(path) in read:
            raise PathwayError(f"{path} is an input of this run. Choose another --out.")
        if os.path.exists(path) and suffix not in earlier and not run.force:
            raise PathwayError(
                f"{path} is not from a simulation. Choose another --out, or add --force."
            )


def _contents(simulated: Simulated, design: Design) -> dict[str, bytes]:
    def lines(rows: Iterable[Iterable[object]]) -> bytes:
        return "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()

    panel, binary = simulated.panel, not design.request.quantitative
    people = panel.ids.assign(TRAIT=1 + simulated.trait.astype(int) if binary else simulated.trait)
    log.info(f"{len(people):,} people, {len(panel.snps):,} SNPs and {len(design.sets):,} sets.")
    return {
        "bed": BED_HEADER + panel.packed.data,
        "bim": lines(panel.snps.assign(CM=0)[["CHR", "SNP", "CM", "BP", "A1", "A2"]].to_numpy()),
        "fam": lines((fid, iid, 0, 0, 0, trait) for fid, iid, trait in people.to_numpy()),
        "pheno": lines([people.columns, *people.to_numpy()]),
        "genes": lines(panel.gene_map.genes[["CHR", "START", "END", "GENE"]].to_numpy()),
        "gmt": lines([name, "na", *genes] for name, genes in design.sets.items()),
        "truth.tsv": "".join(table_text(simulated.truth)).encode(),
    }


def _write_cohort(
    request: Simulation, genes: Genes | None, sets: Sets, seed: int, job: Job
) -> pd.DataFrame:
    suffixes = _COMPANIONS if request.keeps_genotypes and request.bfile else _FILESET + _COMPANIONS
    fileset = [f"{os.fspath(request.bfile).removesuffix('.bed')}.bed"] if request.bfile else []
    inputs = [*fileset, *sets.sets, *((genes.genes, genes.mapping) if genes else ())]
    digests = _earlier_files(job.run)
    _refuse_to_overwrite(suffixes, digests, inputs, job.run)
    design = make_design(request, genes, sets, seed, job.workers.megabytes)
    simulated = draw_cohort(design, design.settings[0], seed, 0)
    job.outdate()
    job.outdate("assoc.tsv", *digests)
    contents = _contents(simulated, design)
    for suffix in suffixes:
        with job.output(suffix, "wb") as file:
            file.write(contents[suffix])
        digests[suffix] = hashlib.sha256(contents[suffix]).hexdigest()
    with job.output(_RECORD) as file:
        name = os.path.basename(job.run.out)
        file.writelines(f"{digests[suffix]}  {name}.{suffix}\n" for suffix in sorted(digests))
    log.info(f"Output: {', '.join(map(job.run.path, suffixes))}.")
    return simulated.truth


def _methods(
    request: Simulation, replicates: Replicates, test: PathwayTest | None
) -> Sequence[Method]:
    if not request.design.methods:
        cuts = test.gene_cuts if test else None
        return [
            Method("ARTP-ARTP", "gene", cuts, replicates.snp_cuts),
            Method("RTP-ARTP", "gene", cuts, [1]),
            Method("ARTP-SNP", "snp", cuts),
        ]
    if replicates.snp_cuts or test:
        raise UsageError(f"--preset {request.preset} has the paper's cuts. Leave out your own.")
    return request.design.methods


def simulate(
    simulation: Simulation | None = None,
    *,
    genes: Genes | None = None,
    sets: Sets | None = None,
    replicates: Replicates | None = None,
    test: PathwayTest | None = None,
    run: Run | None = None,
) -> pd.DataFrame:
    """Write a cohort and return its truth; or, with `simulation.replicates`, the power table."""
    request, replicates, sets = (
        simulation or Simulation(),
        replicates or Replicates(),
        sets or Sets(),
    )
    seed = DEFAULT_SEED if replicates.seed is None else replicates.seed
    analysis = test or replace(replicates, seed=None) != Replicates() or request.also_classic
    require(
        request.replicates or not (analysis or request.alpha != Simulation.alpha),
        "--perms, --alpha, --classic and the cuts describe a power run. Add --replicates.",
    )
    perms = replicates.perms or request.design.perms
    if request.design.enrichment:
        EnrichmentTest.check_perms(perms)
    require(
        request.design.enrichment or request.alpha >= 1 / (perms + 1),
        f"No P can reach --alpha {request.alpha:g} with {perms:,} permutations. Raise --perms.",
    )
    with start_job(run) as job:
        log.info(f"Seed {seed}.")
        if not request.replicates:
            return _write_cohort(request, genes, sets, seed, job)
        methods = _methods(request, replicates, test)
        variants = [False, True] if request.also_classic else [bool(replicates.classic)]
        design = tested_part(make_design(request, genes, sets, seed, job.workers.megabytes))
        log.info(f"{request.replicates:,} cohorts a setting, {perms:,} permutations each.")
        table = power_table(Trial(design, methods, variants, perms, seed), request.replicates, job)
        job.write(table, "power.tsv")
    return table
