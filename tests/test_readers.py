"""What holds for every text input: pipes, limits, and files that are damaged at random."""

import gzip
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathwaycli import PathwayError, Run, Study, assoc
from pathwaycli.formats.lists import read_names
from pathwaycli.formats.plink import Filesets
from pathwaycli.formats.samples import SampleTable
from pathwaycli.formats.table import Table
from tests.cohort import draw_dosages, write_fileset, write_rows, write_values
from tests.conftest import pathway, snapshot
from tests.gene_files import damaged, shares_folder

NAMES = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9_.:]{0,8}", fullmatch=True)
DELIMITERS = st.sampled_from(["\t", " ", "   ", ",", ";"])


def shell(line):
    script = f'pathway() {{ "{sys.executable}" -m pathwaycli "$@" --silent; }}; {line}'
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], check=True)


def test_every_text_input_can_be_a_pipe(cohort):
    write_rows("people", [(f"s{n}",) for n in range(9)])
    write_rows("snps", [("rs3",), ("rs99",)])
    write_rows("ranges", [(2, 1, 20_000)])
    write_rows("filesets", [("c",)])
    write_values("within", C=np.arange(203) % 2)
    Path("c.genes").write_bytes(gzip.compress(Path("c.genes").read_bytes()))
    for folder, given_as in (("a", "{}"), ("b", "<(cat {})")):
        runs = [
            "artp --bfile-list [filesets] --pheno - --pheno-name QT --covar [c.covar] --remove "
            "[people] --exclude [snps] --condition [snps] --exclude-range [ranges] "
            "--within [within] --genes [c.genes] --sets [c.gmt] --perms 99 --max-perms 99 "
            "--out @/run < c.pheno",
            "export --level snp --id-file [a/run.ids] --out @/run",
            "assoc --sumstats [a/run.assoc.tsv] --bfile c --extract - --out @/stats < a/run.ids",
            "assoc --permuted [a/run.matrix.snp.tsv] --out @/matrix",
        ]
        Path("a").mkdir(exist_ok=True)
        write_rows("a/run.ids", [(f"rs{n}",) for n in range(200, 230)])
        opening, closing = given_as.split("{}")
        for line in runs:
            shell(
                f"pathway {line}".replace("[", opening).replace("]", closing).replace("@", folder)
            )
    Path("a/run.ids").unlink()
    assert snapshot("a") == snapshot("b")
    assert "Only one input can be" in pathway("assoc --bfile c --pheno - --covar -").stderr


@pytest.mark.parametrize(
    ("file", "given_as", "command"),
    [
        (
            "my study.vcf.gz",
            "my study.vcf.gz",
            "plink2 --vcf 'my study.vcf.gz' .* --out 'my study'",
        ),
        ("s.pgen", "s", "plink2 --pfile s .*--make-bed --out s"),
        ("s.pgen", "s.pvar", "plink2 --pfile s "),
        ("s.bgen", "s.bgen", "plink2 --bgen s.bgen ref-first --sample s.sample"),
    ],
)
def test_other_genotype_formats_get_their_conversion(file, given_as, command):
    Path(file).touch()
    with pytest.raises(PathwayError, match=command):
        assoc(Study(bfile=given_as))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("formats.plink.MAX_SNPS", 800, "about 900 SNPs are over the limit of 800"),
        ("study.people.MAX_PEOPLE", 200, "203 people are over the limit of 200"),
        ("stages.studies._PERSON_BYTES", 10**8, "900 SNPs of 203 people need about 20,800 MB"),
    ],
)
def test_input_past_a_limit_is_refused(cohort, monkeypatch, limit, value, message):
    monkeypatch.setattr(f"pathwaycli.{limit}", value)
    with pytest.raises(PathwayError, match=message):
        assoc(Study(bfile="c"))
    assert not list(Path().glob("pathway*"))


def test_a_line_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("pathwaycli.formats.text._BLOCK", 10)
    monkeypatch.setattr("pathwaycli.formats.text.MAX_LINE", 50)
    with pytest.raises(PathwayError, match="f, line 3: over the limit of 50"):
        read_names(write_rows("f", [["rs1"], ["rs2"], ["x" * 99]]))


@shares_folder
@given(
    st.lists(st.tuples(NAMES, st.floats(-1e9, 1e9)), min_size=1, max_size=30),
    DELIMITERS,
    st.integers(1, 200),
)
def test_a_table_reads_back_whatever_its_blocks(rows, delimiter, block):
    rows = [(f"s{name}", value) for name, value in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pathwaycli.formats.text._BLOCK", block)
        found = SampleTable(write_rows("f", [("IID", "Y"), *rows], delimiter), "PHENO").read([0])
    assert list(zip(found.iid.text, found.values[0].numbers(), strict=True)) == rows
    assert list(found.iid.lines) == list(range(2, len(rows) + 2))


@shares_folder
@given(
    st.lists(
        st.tuples(st.integers(1, 26), NAMES, st.integers(1, 2**31 - 1)), min_size=1, max_size=9
    ),
    DELIMITERS,
)
def test_a_bim_and_a_list_read_back(rows, delimiter):
    write_fileset("f", np.ones((len(rows), 4), int))
    write_rows("f.bim", [(on, name, 0, at, "A", "C") for on, name, at in rows], delimiter)
    assert Filesets(["f"]).read()[0][["CHR", "SNP", "BP"]].to_numpy().tolist() == list(
        map(list, rows)
    )
    names = [name for _, name, _ in rows]
    assert read_names(write_rows("list", [names, names], delimiter)) == 2 * names


@shares_folder
@given(st.data(), DELIMITERS)
def test_splitting_at_once_equals_splitting_by_line(data, delimiter):
    rows = [("IID", "A", "B"), *[('"x y"', "1", "c"), ("s", '"2"', "d")] * 3]
    Path("f").write_bytes(data.draw(damaged(write_rows("f", rows, delimiter).read_text())))

    def read():
        try:
            table = Table("f", {"IID": ["IID"]}, ["IID"])
            columns = table.columns([0, max(0, table.width - 1)], "")
        except PathwayError as error:
            return str(error)
        return [(list(column.lines), list(column.text)) for column in columns]

    at_once = read()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Table, "_split_at_once", lambda *_: None)
        assert read() == at_once


@pytest.mark.parametrize("file", ["d.bim", "d.fam", "pheno", "covar", "within", "keep", "exclude"])
@shares_folder
@given(data=st.data())
def test_a_damaged_file_reads_or_is_refused(file, data):
    rng = np.random.default_rng(1)
    write_fileset("d", draw_dosages(rng, 12, 3, rarest=0.4))
    write_values("pheno", Y=rng.normal(size=12).round(1))
    write_values("covar", A=range(12), B=["x", "y", "y"] * 4)
    write_values("within", C=[1, 2] * 6)
    write_rows("keep", [(f"s{n}", f"s{n}") for n in range(11)])
    write_rows("exclude", [["rs1"]])
    Path(file).write_bytes(data.draw(damaged(Path(file).read_text())))
    study = Study(
        bfile="d", **{name: name for name in ("pheno", "covar", "within", "keep", "exclude")}
    )
    with suppress(PathwayError):
        assert assoc(study, run=Run(force=True))["P"].between(0, 1).all()
