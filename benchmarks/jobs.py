"""What is timed: our work, its peer's, and the ratio we aim for.

Commands are shell lines in the folder of the cohorts. {out} is a fresh prefix, and $DATA the
folder of public data.
"""

from typing import NamedTuple


class Peer(NamedTuple):
    command: str
    runs: int = 1  # Its {perms}. If fewer than `wanted`, its time is scaled up.
    wanted: int = 1
    setup: int = 0  # If any, a run with so few tells its start-up, which is not scaled.


class Job(NamedTuple):
    name: str
    options: str  # Of pathway, without --out, --threads and --silent.
    peer: Peer | str | None = None  # Text names another job.
    target: float | None = None  # The peer's time over ours.
    prepare: str = ""  # Run beforehand, and not timed.
    variables: str = ""


def _pathway(options: str, out: str = "{out}", threads: int = 2) -> str:
    return f"pathway {options} --threads {threads} --silent --out {out}"


def _genes(cohort: str, window: int = 0) -> str:
    return f"--genes {cohort}.genes --window {window}"


def _artp(cohort: str, study: str = "", perms: int = 10_000, window: int = 0) -> str:
    return (
        f"artp {study or f'--bfile {cohort}'} {_genes(cohort, window)} --sets {cohort}.gmt "
        f"--perms {perms} --max-perms {perms}"
    )


def _plink(study: str, test: str, runs: int = 10_000) -> Peer:
    return Peer(f"plink1.9 {study} {test} --threads 2 --silent --out {{out}}", runs, 10_000)


def _assoc(name: str, study: str, target: float) -> Job:
    peer = Peer(f"plink2 {study} --glm hide-covar --threads 2 --silent --out {{out}}")
    return Job(name, f"assoc {study}", peer, target)


def _mid(name: str, study: str, test: str, runs: int, target: float) -> Job:
    study = f"--bfile mid {study}"
    return Job(f"mid, {name}", _artp("mid", study), _plink(study, test, runs), target)


def _guo(null: str, perms: int, peer: Peer, target: float) -> Job:
    """Like its peers, it starts from the SNP statistics."""
    options = f"enrich {_genes('guo')} --sets guo.gmt --null {null} --perms {perms}"
    prepare = f"{_pathway('assoc --bfile guo')} && {_PEERS} scores guo {{out}}"
    return Job(f"guo, enrich --null {null}", options, peer, target, prepare)


def _varied(name: str, study: str) -> Job:
    return Job(f"fifth, {name}", _artp("fifth", study), "fifth", 0.33)


_PEERS, _R = "python -m benchmarks.peers", "Rscript $BENCHMARKS/peers.R"
_TREND = "--model trend-only mperm={perms}"
_SET_TEST = f"{_TREND} set-test --make-set mid.genes --set-p 1 --set-max 5 --set-r2 1"
_GENGEN = (
    "calculate_gsea.pl {out}.chi2 guo.gmt --mapfile {out}.map --cycle {perms} --large_es "
    "--setmin 10 --skipfdr --logfile {out}.gengen >{out}.txt 2>&1"
)
_GW_STORE = _pathway(f"permute --bfile gw {_genes('gw')}")
_GW_PERMUTE = f"permute {_genes('gw')}"
_GW_QT = "--bfile gw --pheno gw.pheno --pheno-name QT"
_MID_QT = "--pheno mid.pheno --pheno-name QT"
_FIFTH_QT = "--pheno fifth.pheno --pheno-name QT"
_EXAMPLE = "artp --bfile $EXAMPLE --genes $EXAMPLE.genes --sets $EXAMPLE.gmt"
_REFSEQ = "--genes $DATA/genes/refseq_grch37.genes.gz"
_REACTOME = f"{_REFSEQ} --sets $DATA/genesets/reactome.symbols.gmt.gz"
_GO = f"{_REFSEQ} --sets $DATA/genesets/go_bp.symbols.gmt.gz"
_EUROPEANS = "--bfile $DATA/genotypes/1000g_eur_chr13-22 --pheno noise.pheno"
_GEUVADIS = (
    "--bfile $DATA/genotypes/geuvadis_chr22 --pheno-name ENSG00000100376.7 "
    "--pheno $DATA/genotypes/geuvadis_chr22.expression.pheno.gz"
)
_HEIGHT = (
    "--sumstats $DATA/sumstats/ukb_height_chr22.fastGWA.gz --bfile $DATA/genotypes/1000g_eur_chr22"
)
_FIRST_PASS, _LINEAR = "--max-perms 10000", "--assoc mperm={perms}"

SECTIONS = {
    "Beside other tools": [
        Job("gw", _artp("gw"), _plink("--bfile gw", _TREND), 1),
        _mid("case/control", "", _SET_TEST, 10_000, 6),
        _mid("quantitative", _MID_QT, _LINEAR, 10_000, 4),
        _mid(
            "quantitative, covariates",
            f"{_MID_QT} --covar mid.covar",
            "--linear mperm={perms}",
            100,
            500,
        ),
        _mid("case/control, covariates", "--covar mid.covar", "--logistic mperm={perms}", 20, 500),
        Job(
            "p110",
            _artp("p110", perms=100_000),
            Peer(f"{_R} rARTP p110 {{out}} {{perms}}", 20_000, 100_000, setup=2000),
            10,
            f"plink1.9 --bfile p110 --recode A --silent --out {{out}} && "
            f"{_PEERS} map p110 {{out}}",
        ),
        _assoc("gw, assoc, quantitative", f"{_GW_QT} --covar gw.covar", 1),
        _assoc("gw, assoc, case/control", "--bfile gw --covar gw.covar", 2),
        _assoc("biobank, assoc", "--bfile biobank --covar biobank.covar", 1),
        _guo("snp", 100_000, Peer(_GENGEN, 45, 100_000, setup=5), 1000),
        _guo("gene", 10_000, Peer(f"{_PEERS} gseapy guo {{out}} 10000"), 20),
    ],
    "Each command and source": [
        Job("gw, permute", _GW_PERMUTE, "gw", prepare=_pathway("assoc --bfile gw")),
        Job(
            "gw, with its rounds",
            f"artp --bfile gw {_genes('gw')} --sets gw.gmt",
            "gw",
            0.67,
        ),
        Job("gw, enrich", "enrich --sets gw.gmt", "gw, permute", 1, _GW_STORE),
        Job("gw, enrich --null sample", "enrich --sets gw.gmt --null sample", "gw, enrich", 0.33,
            _GW_STORE),
        Job("gw, enrich --null rotate", "enrich --sets gw.gmt --null rotate", "gw, enrich", 0.33,
            _GW_STORE),
        Job("gw, export", "export", "gw, permute", prepare=_GW_STORE),
        Job("gw, report", "report", prepare=_pathway(_artp("gw", perms=1000))),
        Job("gw, summary statistics", _artp("gw", "--sumstats stats.assoc.tsv --bfile stats"),
            "gw", 1),
        Job(
            "ten million rows, assoc",
            "assoc --sumstats stats.gz --bfile stats",
            Peer("zcat stats.gz | wc -l >{out}"),
            0.33,
        ),
        Job("ten million rows, assoc without a reference", "assoc --sumstats stats.gz",
            "ten million rows, assoc", 0.33),
        Job(
            "fifth, meta-analysis of its halves",
            _artp("fifth", "--meta {out}.a --meta {out}.b"),
            "fifth",
            0.33,
            _pathway("assoc --bfile fifth --keep fifth.half", "{out}.a")
            + " && "
            + _pathway("assoc --bfile fifth --remove fifth.half", "{out}.b"),
        ),
        Job(
            "p110, imported",
            _artp("p110", "--permuted matrix.perm --observed matrix.obs --bfile p110"),
            Peer(f"{_R} ARTP matrix {{out}} 10000"),
            2,
            f"{_PEERS} map p110 {{out}}",
        ),
        Job(
            "biobank, permute",
            f"permute {_genes('biobank')}",
            Peer(_pathway(f"permute {_genes('biobank')}", "{out}.few")),
            1,
            _pathway("assoc --bfile biobank --covar biobank.covar")
            + " && "
            + _pathway("assoc --bfile biobank-5000 --covar biobank.covar", "{out}.few"),
        ),
        Job(
            "simulate a cohort",
            "simulate --gene-count 10000 --gene-snps 10",
            Peer(
                "echo 100000 snp 0.05 0.5 1 1 >{out}.sim && "
                "plink1.9 --simulate {out}.sim --make-bed --silent --out {out}"
            ),
        ),
        Job("simulate 500 analyses", "simulate --preset pathway-12-small --replicates 500"),
    ],
    "Start-up and threads": [
        Job("--help", "--help"),
        Job("example", f"{_EXAMPLE} {_FIRST_PASS}"),
        Job("example, compiling", f"{_EXAMPLE} {_FIRST_PASS}", variables="NUMBA_CACHE_DIR={out}.c"),
        Job("example, with its rounds", _EXAMPLE),
        Job("gw, against one thread", _artp("gw"), Peer(_pathway(_artp("gw"), threads=1)), 1.8),
        Job("gw, quantitative, against one thread", _artp("gw", _GW_QT),
            Peer(_pathway(_artp("gw", _GW_QT), threads=1)), 1.8),
    ],
    "Harder inputs": [
        Job("fifth", _artp("fifth"), _plink("--bfile fifth", _TREND), 1),
        _varied("quantitative", f"--bfile fifth {_FIFTH_QT}"),
        _varied("5% missing", "--bfile gappy"),
        _varied("40 covariates", "--bfile fifth --covar fifth.forty"),
        _varied("heavy tails", "--bfile fifth --pheno fifth.heavy"),
        _varied("50 clusters", "--bfile fifth --within fifth.clusters"),
        _varied("--level snp", "--bfile fifth --level snp"),
        Job("fifth, 500 kb window", _artp("fifth", window=500), "fifth", 0.33),
    ],
    "Real data": [
        Job("Europeans, GO", f"artp {_EUROPEANS} {_GO} {_FIRST_PASS}",
            _plink(_EUROPEANS, f"--allow-no-sex {_LINEAR}")),
        Job("Europeans, GO, enrich", f"enrich {_EUROPEANS} {_GO}", "Europeans, GO"),
        Job("Geuvadis", f"artp {_GEUVADIS} {_REACTOME} {_FIRST_PASS}"),
        Job("Geuvadis, 500 kb window", f"artp {_GEUVADIS} {_REACTOME} {_FIRST_PASS} --window 500",
            "Geuvadis"),
        Job("height", f"artp {_HEIGHT} {_REACTOME} {_FIRST_PASS}"),
        Job("height, with its rounds", f"artp {_HEIGHT} {_REACTOME}", "height"),
    ],
    "Ten times gw": [
        Job("people", _artp("gw", "--bfile tall"), "gw", 0.1),
        Job("SNPs and genes", _artp("wide"), "gw", 0.1),
        Job("replicates", _artp("gw", perms=100_000), "gw", 0.1),
        Job("sets", _artp("gw").replace("gw.gmt", "manifold.gmt"), "gw", 0.1),
    ],
}  # fmt: skip
