"""The program as a shell sees it."""

import os
import pty
import resource
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from pathwaycli import Genes, PathwayTest, Replicates, Run, Sets, Study, artp
from tests.cohort import write_rows
from tests.conftest import ROOT, pathway, read_table, snapshot

ALL_STAGES = "artp --bfile c --genes c.genes --sets c.gmt --perms 200 --max-perms 200"
COLUMNS = {
    "assoc": "CHR BP SNP A1 A2 N FREQ BETA SE Z P",
    "genes": "GENE CHR START END N_SNPS BEST_SNP BEST_P K P P_SE Q N_PERM AT_FLOOR P_TAIL",
    "pathways": "PATHWAY N_LISTED N_GENES N_SNPS K P P_SE Q N_PERM AT_FLOOR P_TAIL "
    "TOP_GENES P_NO_TOP",
}


@pytest.mark.parametrize(
    "command", ["", "assoc", "permute", "artp", "enrich", "simulate", "export", "report"]
)
def test_help_has_an_example_and_loads_no_heavy_library(command):
    result = pathway(f"{command} --help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert f"  pathway {command}" in result.stdout.partition("Example")[2]
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "scipy", "matplotlib", "jinja2"}


def test_shell_completion():
    def offered(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return pathway("", env=os.environ | words | {"_PATHWAY_COMPLETE": "bash_complete"}).stdout

    assert offered("pathway enrich --null ro") == "plain,rotate\n"
    assert offered("pathway artp --chr 1 2 --max-p") == "plain,--max-perms\n"
    assert offered("pathway artp --sets ").startswith("file,")


def test_commands_match_the_python_api(cohort):
    for line in [
        "assoc --bfile c --pheno c.pheno --pheno-name CC --covar c.covar --covar-name AGE PC1,PC2 "
        "--chr 1-9 12 --maf 0 --geno 0.02 --gc-lambda 1.1 --exclude-range 2:1-50000 mhc",
        "permute --genes c.genes --window 0 --perms 200 --max-perms 900 --seed 0 "
        "--snp-cuts 1,2-6:2 --classic",
        "artp --sets c.gmt --min-genes 3 --level SNP --gene-cuts 5-20:5 --threads 1 --memory 500",
    ]:
        result = pathway(f"{line} --out cli/run --silent")
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    artp(
        study=Study(
            bfile="c", pheno="c.pheno", pheno_name="CC", covar="c.covar", chr=[*range(1, 10), 12],
            covar_name=["AGE", "PC1", "PC2"], maf=0, geno=0.02, gc_lambda=1.1,
            exclude_range="2:1-50000",
        ),
        genes=Genes(genes="c.genes", window=0),
        replicates=Replicates(
            perms=200, max_perms=900, seed=0, snp_cuts=[1, 2, 4, 6], classic=True
        ),
        sets=Sets(sets="c.gmt", min_genes=3),
        test=PathwayTest(level="snp", gene_cuts=[5, 10, 15, 20]),
        run=Run(out="api/run"),
    )  # fmt: skip
    assert snapshot("cli") == snapshot("api")


def test_log_tables_and_stdout(cohort):
    write_rows("remove", [("s1", "s1")])
    result = pathway(f"{ALL_STAGES} --remove remove --chr 1-21 --stdout")
    assert result.stdout == Path("pathway.pathways.tsv").read_text()
    assert result.stderr == Path("pathway.artp.log").read_text()  # So it has no progress bar.
    tables = {name: read_table(f"pathway.{name}.tsv") for name in COLUMNS}
    assert {name: " ".join(table) for name, table in tables.items()} == COLUMNS
    for count in [
        "203 people in c.fam",
        "1 people dropped: in --remove",
        "202 people analysed",
        f"{900 - len(tables['assoc'])} SNPs dropped: not in --chr",
        "4 genes dropped: no SNP analysed",
        "84 genes hold",
        "12 sets tested",
        "seed 2009",
        "Genomic inflation factor",
    ]:
        assert count in result.stderr


def test_progress_bars_on_a_terminal(cohort):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen([sys.executable, "-m", "pathwaycli", *ALL_STAGES.split()], stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert b"Replicates:   0%|" in shown


def test_stdout_into_head(cohort):
    pathway(ALL_STAGES, check=True)
    line = f"{sys.executable} -m pathwaycli export --level snp --stdout --silent | head -2"
    result = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["ID", "rs1"]
    assert "Done" in Path("pathway.export.log").read_text()
    assert not list(Path().glob("pathway.matrix*")) + list(Path().glob("*.tmp"))


def test_a_fault_is_one_line_and_earlier_results_stay_whole(cohort):
    pathway(ALL_STAGES, check=True)
    before, log = snapshot("."), Path("pathway.artp.log").read_text()
    for line, status, words in [
        ("artp --sets nothing.gmt", 1, "Cannot read nothing.gmt"),
        ("artp --sets c.gmt --perms 300", 1, "--force"),
        ("artp --sets c.gmt --store nothing", 1, "holds no study"),
        ("assoc --bfile nothing", 1, "nothing.bed does not exist"),
        ("assoc --bfile c --out c.bed/run", 1, "c.bed"),
        ("assoc", 2, "--bfile"),
        ("assoc --bfile c --keep=", 2, "An empty value follows --keep"),
        ("assoc --bfile c --maf nan", 2, "--maf must be from 0 to 0.5"),
        ("assoc --bfile c --maf 0.1 --maf 0.2", 2, "--maf is given twice"),
        ("assoc --bfile c --out results/", 2, "not a folder"),
        ("artp --maf 0.05", 2, "give --bfile"),
        ("artp --window 5", 2, "need --genes"),
        ("artp --mapping m --genes g", 2, "leave out --genes"),
        ("artp --perms 0", 2, "--perms must be from 1"),
        ("artp --gene-cuts 5,x", 2, "'x'"),
        ("artp --prems 10", 2, "--perms"),
    ]:
        result = pathway(f"{line} --silent")
        assert (result.returncode, result.stderr.count("\n")) == (status, 1), line
        assert words in result.stderr, line
    assert (snapshot("."), Path("pathway.artp.log").read_text()) == (before, log)


def test_a_failed_write_replaces_no_file(cohort):
    pathway(ALL_STAGES, check=True)
    write_rows("c.gmt", [("long name " * 9000, "", "GENE1")])
    before = snapshot(".")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (50_000, 50_000))
    result = pathway("artp --sets c.gmt --silent", preexec_fn=limit)
    assert result.stderr == "Error: pathway.pathways.tsv: File too large.\n"
    assert snapshot(".") == before


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder follows XDG on Linux only")
def test_kernels_are_cached_when_the_package_cannot_be_written():
    shutil.copytree(ROOT / "pathwaycli", "pathwaycli", ignore=shutil.ignore_patterns("__pycache__"))
    Path("pathwaycli/kernels/__pycache__").touch()  # Stops root too, unlike a permission.
    script = (
        "from pathwaycli.kernels.packing import count_calls, np;"
        "count_calls(np.zeros((1, 1), 'u1')); print(len(count_calls.stats.cache_hits))"
    )

    def cache_hits(folder):
        env = os.environ | {"XDG_CACHE_HOME": folder, "NUMBA_CACHE_DIR": ""}
        return int(subprocess.check_output([sys.executable, "-c", script], env=env))

    assert [cache_hits(os.path.abspath("cache")) for _ in range(2)] == [0, 1]
    assert cache_hits("/dev/null/nowhere") == 0
