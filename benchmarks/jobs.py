"""What is timed: our work, its peer's, and the ratio we aim for."""

import sys
from typing import Any, NamedTuple


class Peer(NamedTuple):
    """A shell command, with {out}, {perms}, and {study} for our study options."""

    command: str
    perms: int  # If fewer than ours, its time is scaled up.
    setup_perms: int = 0  # If any, a run with so few tells its start-up, which is not scaled.


class Job(NamedTuple):
    name: str
    stage: str
    groups: dict[str, tuple[str, dict[str, Any]]]  # Arguments of the stage: class and fields.
    peer: Peer
    target: float  # The peer's time over ours.
    prepare: str = ""  # Run beforehand, with {out}, and not timed.

    @property
    def cohort(self) -> str:
        return self.name.partition(",")[0]


def _all_stages(cohort: str, perms: int = 10_000, **study: str) -> dict:
    return {
        "study": ("Study", {"bfile": cohort, **study}),
        "genes": ("Genes", {"genes": f"{cohort}.genes", "window": 0}),
        "replicates": ("Replicates", {"perms": perms, "max_perms": perms}),
        "sets": ("Sets", {"sets": f"{cohort}.gmt"}),
    }


def _artp(name: str, test: str, perms: int, target: float, **study: str) -> Job:
    plink = Peer(f"plink1.9 {{study}} {test} --threads 2 --silent --out {{out}}", perms)
    return Job(name, "artp", _all_stages(name.partition(",")[0], **study), plink, target)


def _guo(null: str, perms: int, peer: Peer, target: float) -> Job:
    """Like its peers, it starts from the SNP statistics."""
    groups = _all_stages("guo", perms) | {"test": ("EnrichmentTest", {"null": null})}
    del groups["study"]
    prepare = f"{PATHWAY} assoc --bfile guo --out {{out}} --silent && {PEERS} inputs guo {{out}}"
    return Job(f"guo, enrich --null {null}", "enrich", groups, peer, target, prepare)


PATHWAY, PEERS = f"{sys.executable} -m pathwaycli", f"{sys.executable} -m benchmarks.peers"
_QT, _COVAR = {"pheno": "mid.pheno", "pheno_name": "QT"}, {"covar": "mid.covar"}
_TREND = "--model trend-only mperm={perms}"
_SET_TEST = f"{_TREND} set-test --make-set mid.genes --set-p 1 --set-max 5 --set-r2 1"
_GENGEN = (
    "calculate_gsea.pl {out}.chi2 guo.gmt --mapfile {out}.map --cycle {perms} --large_es "
    "--setmin 10 --skipfdr --logfile {out}.gengen >{out}.txt 2>&1"
)
_PERMUTE = f"{PATHWAY} permute --genes gw.genes --window 0 --threads 2 --silent --out {{out}}"
_GW = (
    f"{PATHWAY} artp --bfile gw --genes gw.genes --window 0 --sets gw.gmt --max-perms 10000 "
    "--threads 2 --silent --out {out}"
)
_GLM = "plink2 {study} --glm hide-covar --threads 2 --silent --out {out}"
_BIOBANK = "--genes biobank.genes --window 0 --threads 2 --silent --out {out}"


def _assoc(name: str, peer: str, target: float, **study: str) -> Job:
    return Job(name, "assoc", {"study": ("Study", study)}, Peer(peer, 1), target)


JOBS = [
    _artp("gw, artp, case/control", _TREND, 10_000, 1),
    _artp("mid, artp, case/control", _SET_TEST, 10_000, 6),
    _artp("mid, artp, quantitative", "--assoc mperm={perms}", 10_000, 4, **_QT),
    _artp(
        "mid, artp, quantitative, 5 covariates", "--linear mperm={perms}", 100, 500, **_QT, **_COVAR
    ),
    _artp("mid, artp, case/control, 5 covariates", "--logistic mperm={perms}", 20, 500, **_COVAR),
    _guo("snp", 100_000, Peer(_GENGEN, 45, setup_perms=5), 1000),
    _guo("gene", 10_000, Peer(f"{PEERS} gseapy guo {{out}} {{perms}}", 10_000), 20),
    Job(
        "gw, enrich --null ranked",
        "enrich",
        {"sets": ("Sets", {"sets": "gw.gmt"})},
        Peer(f"{_PERMUTE} --force --seed 1", 10_000),
        target=1,
        prepare=f"{_PERMUTE} --bfile gw",
    ),
    Job(
        "gw, artp with its rounds",
        "artp",
        _all_stages("gw") | {"replicates": ("Replicates", {"perms": 10_000})},
        Peer(_GW, 10_000),
        target=0.67,
    ),
    Job(
        "stats, artp from summary statistics",
        "artp",
        _all_stages("gw", bfile="stats", sumstats="stats.assoc.tsv"),
        Peer(_GW, 10_000),
        target=1,
    ),
    _assoc(
        "stats, ten million rows",
        "zcat stats.gz | wc -l >{out}",
        0.33,
        sumstats="stats.gz",
        bfile="stats",
    ),
    _assoc(
        "gw, assoc, quantitative",
        _GLM,
        1,
        bfile="gw",
        pheno="gw.pheno",
        pheno_name="QT",
        covar="gw.covar",
    ),
    _assoc("gw, assoc, case/control", _GLM, 2, bfile="gw", covar="gw.covar"),
    _assoc("biobank, assoc", _GLM, 1, bfile="biobank", covar="biobank.covar"),
    Job(
        "biobank, permute",
        "permute",
        {"genes": ("Genes", {"genes": "biobank.genes", "window": 0})},
        Peer(f"{PATHWAY} permute {_BIOBANK}.5000", 1),
        target=1,
        prepare=f"{PATHWAY} assoc --bfile biobank --covar biobank.covar --silent --out {{out}} && "
        f"{PATHWAY} assoc --bfile biobank-5000 --covar biobank.covar --silent --out {{out}}.5000",
    ),
]
