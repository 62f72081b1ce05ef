"""The report shows what has run, and never one run's tables under another's description."""

import base64
import html
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from pathwaycli import (
    EnrichmentTest,
    Genes,
    PathwayError,
    PathwayTest,
    Replicates,
    Run,
    Sets,
    Simulation,
    Study,
    UsageError,
    artp,
    assoc,
    enrich,
    export,
    permute,
    report,
    simulate,
)
from pathwaycli.page.drivers import split_gene_list, top_pathways
from pathwaycli.page.words import short, verdict
from pathwaycli.stages.findings import gather
from pathwaycli.stages.job import start_job
from pathwaycli.stages.tables import gene_list
from tests.conftest import pathway, read_table, snapshot

pytestmark = pytest.mark.usefixtures("cohort")

STUDY = Study(bfile="c", pheno="c.pheno", pheno_name="CC")
GENES, SETS = Genes(genes="c.genes", window=0), Sets(sets="c.gmt", min_genes=3)
JOB = {"study": STUDY, "genes": GENES, "replicates": Replicates(perms=200)}


class Report:
    def __init__(self, top=2, **run):
        self.source = report(top=top, run=Run(**run)).read_text()
        body = re.sub(r"<(script|style).*?</\1>", "", self.source, flags=re.DOTALL)
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
        self.sections = re.findall(r'<section id="(\w+)"', self.source)

    def table(self, section):
        """Its cells, by group and label."""
        data = re.search(rf'id="{section}".*?json">(.*?)</script>', self.source, re.DOTALL)[1]
        return {
            f"{group['label']} {column['label']}".strip(): column["cells"]
            for group in json.loads(data)
            for column in group["columns"]
        }

    def figure_texts(self):
        images = map(base64.b64decode, re.findall(r'base64,([^"]+)"', self.source))
        return {
            element.text
            for image in images
            for element in ElementTree.fromstring(image).iterfind(".//{*}text")
        }


def top_of(count):
    with start_job(None) as job:
        return top_pathways(gather(job), count)


def test_the_page_grows_with_the_stages():
    assoc(STUDY)
    page = Report()
    assert page.sections == ["calibration", "methods"]
    assert "pathway artp has not run" in page.text
    assert "Cochran-Armitage trend test" in page.text
    assert "replicates (seed" not in page.text

    permute(genes=GENES, replicates=Replicates(perms=200, seed=7))
    assert "200 null replicates (seed 7), which permute case status" in Report().text

    artp()
    page = Report()
    assert page.sections == ["calibration", "genes", "methods"]
    assert "had no --sets" in page.text
    assert "Guo" not in page.text

    results, enriched = artp(sets=SETS), enrich(sets=SETS).set_index("PATHWAY")
    page = Report()
    assert page.sections == ["calibration", "genes", "pathways", "drivers", "sharing", "methods"]
    assert "Not in this report" not in page.text
    assert page.table("genes")["Gene"] == results.genes["GENE"].tolist()
    sets = page.table("pathways")
    assert sets["Pathway"] == results.pathways["PATHWAY"].tolist()
    for label, expected in {
        "Self-contained P": results.pathways["P"],
        "Competitive P": enriched["P"][sets["Pathway"]],
        "Competitive NES": enriched["NES"][sets["Pathway"]],
    }.items():
        assert list(map(float, sets[label])) == pytest.approx(expected.tolist(), rel=0.0051)
    assert results.genes["GENE"][0] in page.figure_texts()
    assert os.getcwd() not in page.source
    assert Path("c.fam").read_text().split()[1] not in page.text.split()


def test_the_methods_follow_the_settings():
    artp(
        study=replace(STUDY, pheno_name="QT", covar="c.covar", maf=0.2, gc_lambda=1.25),
        genes=Genes(genes="c.genes", window=7),
        replicates=Replicates(perms=100, max_perms=1000, seed=3, snp_cuts=[1, 3], classic=True),
        sets=SETS,
        test=PathwayTest(level="snp", gene_cuts=[5]),
    )
    enrich(sets=SETS, test=EnrichmentTest(null="snp", weight=2), replicates=Replicates(perms=50))
    page, genes = Report(), read_table("pathway.genes.tsv")
    dropped = read_table("pathway.assoc.dropped.tsv")["REASON"].value_counts()
    for words in [
        "203 people by the linear regression t test, adjusting for AGE, SEX, PC1, PC2, PC3.",
        "at least 0.2 and",
        "chi-squares by 1.250",
        "100 null replicates (seed 3), which permute the residuals",
        "SNP p-values, with K = 1, 3 (",
        "SNP p-values, with K = 5 (",
        f"more replicates for {(genes['N_PERM'] > 100).sum()} gene",
        "exponent of 2",
        "50 shuffles of the SNP statistics",
        "far too small",
        f"{dropped.iloc[0]} SNPs {dropped.index[0]}",
    ]:
        assert words in page.text
    assert "exponential tail" not in page.text
    assert page.table("genes")["Gene test Replicates"] == genes["N_PERM"].tolist()


@pytest.mark.parametrize("null", EnrichmentTest.NULLS)
def test_the_running_score_peaks_at_the_tables_score(null):
    table = enrich(**JOB, sets=SETS, test=EnrichmentTest(null=null, weight=1.5))
    for one, row in zip(top_of(50), table.itertuples(), strict=True):
        peak = one.walk.heights.argmax()
        assert one.name == row.PATHWAY
        assert one.walk.heights[peak] == pytest.approx(row.ES, abs=1e-6)
        if row.ES:
            leading = one.walk.hits <= one.walk.places[peak]
            assert leading.sum() == len(row.LEADING_GENES.split(","))
    assert ("Competitive P" in Report(top=1).table("pathways")) == (null != "sample")


def test_one_hit_is_not_taken_for_a_pathway():
    genes = (
        artp(**JOB | {"replicates": Replicates(perms=2000)})
        .genes.drop_duplicates("CHR")["GENE"]
        .tolist()
    )
    sets = {"many": genes[:5], "hit": [genes[0], *genes[-2:]], "alone": genes[:1], "no": genes[-2:]}
    Path("s.gmt").write_text("".join("\t".join([n, "na", *g]) + "\n" for n, g in sets.items()))
    artp(sets=Sets(sets="s.gmt"))
    top = {one.name: one for one in top_of(4)}
    assert {name: re.split("[:.]", verdict(one, placed=True))[0] for name, one in top.items()} == {
        "many": "More than one locus",
        "hit": "Depends on one locus",
        "alone": "One locus only",
        "no": "No self-contained signal at P < 0",
    }
    assert {name: one.genes["GENE"].tolist() for name, one in top.items()} == sets
    assert "1 of 1 shared" in Report(top=3).figure_texts()


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"study": replace(STUDY, pheno_name="QT")}, "another study"),
        ({"genes": Genes(genes="c.genes")}, "other genes or replicates"),
        ({"replicates": Replicates(perms=200, seed=1)}, "other genes or replicates"),
    ],
)
def test_tables_of_an_earlier_run_are_left_out(change, why, caplog):
    artp(**JOB, sets=SETS)
    enrich(sets=SETS)
    permute(**JOB | change, run=Run(force=True))
    page = Report()
    assert page.sections == ["calibration", "methods"]
    assert page.text.count(f"{why} than the rest") == 2
    assert "ARTP" not in page.text
    assert "Enrichment tests are left out" in caplog.text


def test_tests_that_do_not_belong_together_are_kept_apart():
    artp(**JOB, sets=SETS)
    rotate = {"sets": SETS, "test": EnrichmentTest(null="rotate"), "replicates": JOB["replicates"]}
    enrich(**rotate, genes=Genes(genes="c.genes", window=50))
    assert "Enrichment tests are left out: they are from other genes" in Report(top=0).text

    Path("s.gmt").write_text("PLANTED\tna\tGENE1\tGENE2\tGENE3\tGENE40\n")
    enrich(**rotate | {"sets": replace(SETS, sets="s.gmt")})
    sets = Report().table("pathways")
    rows = zip(sets["Pathway"], sets["Self-contained P"], sets["Competitive P"], strict=True)
    assert [(bool(a), bool(b)) for name, a, b in rows if name == "PLANTED"] == [(1, 0), (0, 1)]

    artp()
    assert "Self-contained P" not in Report(top=0).table("pathways")

    Path("pathway.genes.tsv").write_text("GENE\n")
    assert "pathway.genes.tsv has been changed" in Report(top=0).text
    Path("pathway.enrich.json").unlink()
    assert "nothing records the run that wrote pathway.enrich.tsv" in Report().text


def test_the_store_may_be_elsewhere_or_gone():
    artp(**JOB, sets=SETS, run=Run(store="kept"))
    whole, bare = Report(store="kept"), Report()
    assert "SNPs" in whole.figure_texts() - bare.figure_texts()
    assert "it needs the run's store" in bare.text
    assert whole.text.partition("We tested")[2] == bare.text.partition("We tested")[2] != ""
    with pytest.raises(PathwayError, match="typo holds no study"):
        Report(store="typo")


def test_summary_statistics_and_their_meta_analysis():
    table = assoc(STUDY, run=Run(out="a")).drop(columns=["BETA", "SE", "Z"])
    table["P"] = table["P"].astype(object).mask(table.index == 5, "3.2e-412")
    table.to_csv("stats.tsv", sep="\t", index=False)
    enrich(**JOB | {"study": Study(sumstats="stats.tsv")}, sets=SETS, run=Run(out="bare"))
    page = Report(out="bare")
    assert "from summary statistics" in page.text
    assert "200 rotations" in page.text
    assert "null replicates" not in page.text

    artp(**JOB | {"study": Study(sumstats="stats.tsv", bfile="c", geno=0.1)}, run=Run(out="ref"))
    page = Report(out="ref")
    assert "disequilibrium of 203 reference people" in page.text
    assert "3.20e-412" in page.table("genes")["Its P"]

    Path("half").write_text("".join(Path("c.fam").read_text().splitlines(True)[::2]))
    assoc(replace(STUDY, keep="half"), run=Run(out="a"))
    assoc(replace(STUDY, remove="half"), run=Run(out="b"))
    artp(**JOB | {"study": Study(meta=["a.store", "b.store"])}, sets=SETS)
    page = Report()
    assert "by the weighted Z of 2 studies" in page.text
    assert os.getcwd() not in page.source + Path("pathway.artp.json").read_text()


def test_imported_genes_have_no_positions():
    permute(**JOB, run=Run(out="a"))
    export(run=Run(out="a"))
    artp(study=Study(permuted="a.matrix.gene.tsv", rows="gene"), sets=SETS)
    enrich(sets=SETS)
    page = Report()
    assert "p-values of 88 genes" in page.text
    assert "200 null replicates imported" in page.text
    assert "the genes have no positions" in page.text
    assert "seed" not in page.text
    assert "of each other" not in page.text
    assert "SNPs" not in page.figure_texts()


@pytest.mark.parametrize(
    ("design", "axis"),
    [
        ({"cases": [50, 100]}, "People"),
        ({"cases": [50, 100], "controls": [80, 80]}, "Cases"),
        ({"samples": 100, "variance": [0.01, 0.02], "also_classic": True}, "Variance per gene"),
        ({"cases": 50}, "RTP-ARTP"),
    ],
)
def test_power_curves(design, axis):
    simulate(Simulation(**design, replicates=2), replicates=Replicates(perms=20))
    page = Report()
    assert page.sections == ["power"]
    assert "2 simulated cohorts with 20 permutations" in page.text
    assert {axis, "ARTP-ARTP"} <= page.figure_texts()


def test_a_simulated_cohort():
    truth = simulate(Simulation(cases=20))
    assert f"{truth['SNP'][0]} {truth['GENE'][0]}" in Report().text


def test_names_stay_text():
    names = {"GENE1": "$\\frac$", "GENE2": "=1+1", "GENE3": "NA", "GENE4": "a,b", "GENE5": "遺伝子"}
    lines = [line.split() for line in Path("c.genes").read_text().splitlines()]
    Path("c.genes").write_text(
        "".join("\t".join([*line[:3], names.get(line[3], line[3])]) + "\n" for line in lines)
    )
    sets = ["</script><b>$x^$", "-a\x01", '"007"', "NA"]
    Path("s.gmt").write_text("".join("\t".join([n, "na", *names.values()]) + "\n" for n in sets))
    tested = artp(**JOB, sets=Sets(sets="s.gmt")).pathways["PATHWAY"].tolist()
    enrich(sets=Sets(sets="s.gmt", min_genes=1))
    page = Report(top=4)
    assert page.table("pathways")["Pathway"] == tested
    assert set(names.values()) <= set(page.table("genes")["Gene"]) & page.figure_texts()
    assert sets[0] in page.text
    assert "<b>$" not in page.source


def test_small_parts():
    names = ["a,b", "[c]", "d", "e,f"]
    assert split_gene_list(gene_list(np.array(names))) == names
    assert [short(value) for value in ("3.14159e-412", 0.012345, 1e-4, np.int64(1), np.nan)] == [
        "3.14e-412", "0.0123", "1.00e-4", "1", "",
    ]  # fmt: skip


def test_the_command_saves_figures_and_repeats_its_bytes():
    artp(**JOB, sets=SETS, run=Run(out="a/run"))
    shutil.copytree("a", "b")
    result = pathway("report --top 1 --figures png,SVG pdf --out a/run --stdout --silent")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == Path("a/run.html").read_text()
    report(top=1, figures=["png", "svg", "pdf"], run=Run(out="b/run"))
    assert snapshot("a") == snapshot("b")
    starts = {"png": b"\x89PNG", "svg": b"<?xm", "pdf": b"%PDF"}
    assert {name: data[:4] for name, data in snapshot("a/run.figures").items()} == {
        f"{name}.{form}": start
        for name in ("qq", "manhattan", "pathway-1")
        for form, start in starts.items()
    }


def test_bad_input_gets_one_line_and_no_file():
    with pytest.raises(PathwayError, match="no run to report at --out pathway"):
        report()
    with pytest.raises(UsageError, match="--figures takes"):
        report(figures="jpg")
    with pytest.raises(UsageError, match="--top must be"):
        report(top=51)
    assert not list(Path().glob("pathway*"))
    for name, text in [("power.tsv", "METHOD\n"), ("artp.json", "[]"), ("artp.json", "{")]:
        Path(f"pathway.{name}").write_text(text)
        with pytest.raises(PathwayError, match=f"pathway.{name} is"):
            report()
    assert not Path("pathway.html").exists()
