"""A cohort with a known truth, or the power of the tests over many."""

import logging
import os
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.formats.plink import BED_HEADER
from pathwaycli.options import DEFAULT_SEED, Genes, PathwayTest, Replicates, Run, Sets
from pathwaycli.simulation.cohorts import Simulated, draw_cohort
from pathwaycli.simulation.design import Design, make_design
from pathwaycli.simulation.options import Simulation
from pathwaycli.simulation.presets import Method
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.power import Trial, power_table, tested_part

log = logging.getLogger(__name__)

_FILESET, _COMPANIONS = ("bed", "bim", "fam"), ("pheno", "genes", "gmt")


def _refuse_to_overwrite(suffixes: Sequence[str], inputs: Iterable[object], run: Run) -> None:
    """OUT.bed or OUT.pheno may well be someone's real data."""
    existing = [path for path in map(run.path, suffixes) if os.path.exists(path)]
    read = {os.path.realpath(str(path)) for path in inputs if path}
    for path in existing:
        if os.path.realpath(path) in read:
            raise PathwayError(f"{path} is an input of this run. Choose another --out.")
    ours = os.path.exists(run.path("truth.tsv"))
    if ours and run.path("fam") in existing:
        with open(run.path("fam"), "rb") as fam:
            ours = fam.read(5) == b"sim1\t"
    if existing and not ours and not run.force:
        raise PathwayError(
            f"{existing[0]} exists and is not from a simulation. Choose another --out, "
            "or add --force."
        )


def _write_cohort(simulated: Simulated, design: Design, with_fileset: bool, job: Job) -> None:
    def write(suffix: str, rows: Iterable[Iterable[object]]) -> None:
        with job.output(suffix) as file:
            file.writelines("\t".join(map(str, row)) + "\n" for row in rows)

    panel, binary = simulated.panel, not design.request.quantitative
    people = panel.ids.assign(TRAIT=1 + simulated.trait.astype(int) if binary else simulated.trait)
    if with_fileset:
        with job.output("bed", "wb") as file:
            file.writelines([BED_HEADER, panel.packed.data])
        write("bim", panel.snps.assign(CM=0)[["CHR", "SNP", "CM", "BP", "A1", "A2"]].to_numpy())
        write("fam", ((fid, iid, 0, 0, 0, trait) for fid, iid, trait in people.to_numpy()))
    write("pheno", [people.columns, *people.to_numpy()])
    write("genes", panel.gene_map.genes[["CHR", "START", "END", "GENE"]].to_numpy())
    write("gmt", ([name, "na", *genes] for name, genes in design.sets.items()))
    log.info(f"{len(people):,} people, {len(panel.snps):,} SNPs and {len(design.sets):,} sets.")
    job.write(simulated.truth, "truth.tsv")


def _methods(
    request: Simulation, replicates: Replicates, test: PathwayTest | None
) -> Sequence[Method]:
    if not request.design.methods:
        cuts = test.gene_cuts if test else None
        return [
            Method("ARTP-ARTP", "gene", cuts, replicates.snp_cuts),
            Method("RTP-ARTP", "gene", cuts, [1]),
            Method("ARTP-SNP", "snp", None),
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
    with start_job(run) as job:
        log.info(f"Seed {seed}.")
        if request.replicates:
            methods = _methods(request, replicates, test)
            variants = [False, True] if request.also_classic else [bool(replicates.classic)]
            design = tested_part(make_design(request, genes, sets, seed, job.run.memory))
            trial = Trial(design, methods, variants, replicates.perms or request.design.perms, seed)
            log.info(
                f"{request.replicates:,} cohorts a setting, {trial.perms:,} permutations each."
            )
            table = power_table(trial, request.replicates, job)
            job.write(table, "power.tsv")
            return table

        with_fileset = not (request.keeps_genotypes and request.bfile)
        fileset = [f"{os.fspath(request.bfile).removesuffix('.bed')}.bed"] if request.bfile else []
        inputs = [*fileset, *sets.sets, *((genes.genes, genes.mapping) if genes else ())]
        _refuse_to_overwrite(_FILESET * with_fileset + _COMPANIONS, inputs, job.run)
        design = make_design(request, genes, sets, seed, job.run.memory)
        simulated = draw_cohort(design, design.settings[0], np.random.default_rng([seed, 1, 0]))
        _write_cohort(simulated, design, with_fileset, job)
        job.outdate()
    return simulated.truth
