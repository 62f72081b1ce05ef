"""Files as users bring them: the same result, or a message that names the cause."""

import gzip
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pathwaycli import Genes, PathwayError, Replicates, Run, Sets, Study, artp, assoc
from tests.cohort import (
    MISSING,
    draw_dosages,
    make_bim,
    pack,
    write_fileset,
    write_rows,
    write_values,
)
from tests.conftest import read_table

STUDY = Study(bfile="c", pheno="c.pheno", pheno_name="QT", covar="c.covar")


def rows_of(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def edit(path, line, column, value):
    rows = rows_of(path)
    rows[line - 1][column] = value
    write_rows(path, rows)


def tables(study=STUDY, genes=None, sets=("c.gmt",)):
    artp(
        study=study,
        genes=genes or Genes(genes="c.genes"),
        replicates=Replicates(perms=60),
        sets=Sets(sets=sets),
        run=Run(force=True),
    )
    return [Path(f"pathway.{name}.tsv").read_text() for name in ("assoc", "genes", "pathways")]


def joined(rows, delimiter="\t", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows).encode()


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


SAVED_AS = {
    "gzip": lambda rows: gzip.compress(joined(rows)),
    "windows": lambda rows: b"\xef\xbb\xbf" + joined(rows, end="\r\n"),
    "old mac": lambda rows: joined(rows, end="\r"),
    "commas": lambda rows: joined(rows, ","),
    "commas and spaces": lambda rows: joined(rows, ", "),
    "semicolons": lambda rows: joined([[c.replace(".", ",") for c in row] for row in rows], ";"),
    "quotes": lambda rows: joined(quoted(rows), ","),
    "blank rows": lambda rows: b"\n" + joined(rows, end="\n\t\t\n\n"),
    "trailing tabs": lambda rows: joined(rows, end="\t\t\n"),
    "title": lambda rows: b"Results of my big study of height\n\n" + joined(rows),
    "comment": lambda rows: b"# made on 1 May\n" + joined(rows),
    "no last newline": lambda rows: joined(rows)[:-1],
    "spaces": lambda rows: joined(rows, "   "),
    "spaces and quotes": lambda rows: joined(quoted(rows), " "),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_text_input_in_another_form(cohort, form):
    write_rows("c.keep", [row[:2] for row in rows_of("c.fam")[5:]])
    write_rows("c.exclude", [["rs3"], ["rs70"]])
    write_rows("c.ranges", [(2, 1, 20_000, "a"), (3, 1, 20_000, "b")])
    write_rows(
        "c.map",
        [("SNP", "GENE", "PATHWAY")] + [(f"rs{i}", f"G{i % 9}", f"P{i % 3}") for i in range(99)],
    )
    study = replace(STUDY, keep="c.keep", exclude="c.exclude", exclude_range="c.ranges")
    before = tables(study), tables(study, Genes(mapping="c.map"), ())
    suffixes = ["bim", "fam", "pheno", "covar", "genes", "keep", "exclude", "ranges", "map"]
    for suffix in suffixes + ["gmt"] * (not form.startswith("spaces")):
        Path(f"c.{suffix}").write_bytes(SAVED_AS[form](rows_of(f"c.{suffix}")))
    assert (tables(study), tables(study, Genes(mapping="c.map"), ())) == before


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        ("pheno", lambda rows: [rows[0], *rows[:0:-1], ["x", "x", "1", "2"]]),
        ("pheno", lambda rows: [["#IID", "CC", "QT"]] + [row[1:] for row in rows[1:]]),
        ("pheno", lambda rows: [[cell.lower() for cell in rows[0]], *rows[1:]]),
        ("pheno", lambda rows: [row[::-1] for row in rows]),
        ("pheno", lambda rows: rows + rows),
        ("pheno", lambda rows: [[cell.upper() for cell in row] for row in rows]),
        ("covar", lambda rows: rows[1:]),
        ("covar", lambda rows: [rows[0]] + [["0", *row[1:]] for row in rows[1:]]),
        ("genes", lambda rows: [[f"chr{row[0]}", *row[1:]] for row in rows[::-1]]),
        ("genes", lambda rows: [[f"NC_0000{int(row[0]):02}.10", *row[1:]] for row in rows]),
        (
            "genes",
            lambda rows: [["End", "Start", "Chrom", "Symbol"]] + [[*r[2::-1], r[3]] for r in rows],
        ),
        ("genes", lambda rows: [[r[0], f"{int(r[1]):,}", f"{int(r[2]):,}", r[3]] for r in rows]),
        ("genes", lambda rows: [*rows, ["chrUn_1", "1", "9", "U"], ["X", "1", "99999", "XG"]]),
        (
            "gmt",
            lambda rows: [
                [r[0], "", *(gene.lower() for gene in r[2:]), r[2].lower()] for r in rows
            ],
        ),
    ],
)
def test_same_content_in_another_arrangement(cohort, suffix, change):
    before = tables()
    write_rows(f"c.{suffix}", change(rows_of(f"c.{suffix}")))
    assert tables() == before


@pytest.mark.parametrize("trait", ["QT", "CC"])
def test_covariate_scale_does_not_matter(cohort, trait):
    study = replace(STUDY, pheno_name=trait)
    before = tables(study)
    covariates = read_table("c.covar")
    covariates.assign(AGE=2020 - covariates["AGE"], PC1=covariates["PC1"] / 1e6).to_csv(
        "c.covar", index=False
    )
    assert tables(study) == before


@pytest.mark.parametrize(
    ("path", "line", "column", "value", "message"),
    [
        ("c.pheno", 3, 3, "12,5x", r"c.pheno, line 3, column QT: '12,5x' is not a number"),
        ("c.pheno", 3, 3, "1,500", r"line 3, column QT: '1,500' is not a number"),
        ("c.pheno", 3, 3, "1_0", r"line 3, column QT: '1_0' is not a number"),
        ("c.pheno", 3, 3, "inf", r"line 3, column QT: 'inf' is not finite"),
        ("c.pheno", 3, 3, "1\t2", r"c.pheno, line 3: 5 fields where 4"),
        ("c.pheno", 3, 3, "1\ns1\ts1\t1\t2", r"line 4, column IID: 's1' is on line 3 too"),
        ("c.pheno", 1, 3, "BMI", r"no column named 'QT'. It has CC, BMI"),
        ("c.pheno", 1, 2, "QT", r"more than one column named 'QT'"),
        ("c.covar", 9, 2, "4o", r"c.covar, line 9, column AGE: '4o' is not a number"),
        ("c.bim", 7, 3, "12.5", r"c.bim, line 7, column 4: '12.5' is not a position"),
        ("c.bim", 7, 3, "35.000", r"c.bim, line 7, column 4: '35.000' is not a position"),
        ("c.gmt", 2, 1, '"two\nlines"', r"c.gmt, line 2: a quote is not closed"),
        ("c.fam", 2, 5, "1\ns0\ts0\t0\t0\t1\t1", r"line 3, column 2: 's0' is on line 1 too"),
        ("c.genes", 4, 2, "1", r"c.genes, line 4, column 3: '1' lies before its start"),
        ("c.genes", 4, 3, "", r"c.genes, line 4, column 4: '' is empty"),
        ("c.gmt", 2, 0, "", r"c.gmt, line 2: the set has no name"),
    ],
)
def test_a_bad_cell_is_named_and_nothing_is_written(cohort, path, line, column, value, message):
    edit(path, line, column, value)
    with pytest.raises(PathwayError, match=message):
        tables()
    assert not list(Path().glob("pathway*"))


@pytest.mark.parametrize(
    ("path", "damage", "message"),
    [
        ("c.bed", lambda data: data[:-1], r"c.bed has 45,902 bytes, but .* need 45,903"),
        ("c.bed", lambda data: b"chr1\t1\t2\n", r"c.bed is not a PLINK .bed file: .* 45,903"),
        ("c.fam", lambda data: data.split(b"\n", 1)[1], r"more people than the 202 in c.fam"),
        (
            "c.pheno",
            lambda data: gzip.compress(data)[:-20],
            r"c.pheno is a damaged or cut-off gzip",
        ),
        ("c.pheno", lambda data: data.decode().encode("utf-16"), r"c.pheno is not UTF-8"),
        ("c.pheno", lambda data: data.replace(b"s", b"x"), r"'x0 x0'.* 's0 s0'"),
        ("c.pheno", lambda data: b"", r"c.pheno has no values"),
        ("c.genes", lambda data: b"", r"c.genes has no rows"),
        (
            "c.genes",
            lambda data: b"79501\t69091\t70008\t1\n",
            r"'79501' is no chromosome",
        ),
        ("c.genes", lambda data: b"1 90000000 90000001 G\n", r"No SNP lies within 20 kb"),
        ("c.gmt", lambda data: data.replace(b"GENE", b"ENSG"), r"'ENSG\d+'.* 'GENE1'"),
        ("c.gmt", lambda data: data.replace(b"\t", b" "), r"separated by tabs"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(cohort, path, damage, message):
    Path(path).write_bytes(damage(Path(path).read_bytes()))
    with pytest.raises(PathwayError, match=message):
        tables()
    assert not list(Path().glob("pathway*"))


@pytest.fixture
def dosages():
    values = draw_dosages(np.random.default_rng(1), 40, 8, rarest=0.3, linkage=0)
    write_fileset("d", values, status=[1, 2] * 20)
    return values


def test_case_control_codings(dosages):
    write_values("p", Y=[0, 1] * 20)
    with pytest.raises(PathwayError, match="Add --1"):
        assoc(Study(bfile="d", pheno="p"))
    assert assoc(Study(bfile="d", pheno="p", zero_one=True)).equals(assoc(Study(bfile="d")))
    with pytest.raises(PathwayError, match="'2' is not 0, 1 or missing"):
        assoc(Study(bfile="d", zero_one=True))
    write_values("p", Y=[1, 2, -9, 0, "NA"] * 8)
    assert set(assoc(Study(bfile="d", pheno="p"))["N"]) == {16}
    assert set(assoc(Study(bfile="d", pheno="p", linear=True))["N"]) == {24}
    write_values("p", Y=[1, 2] * 19 + [-99, 1])
    with pytest.raises(PathwayError, match="line 40, column Y: '-99' stands among case/control"):
        assoc(Study(bfile="d", pheno="p"))
    write_values("p", Y=[2] * 40, Z=[1] * 40)
    with pytest.raises(PathwayError, match="Choose one with --pheno-name: Y, Z"):
        assoc(Study(bfile="d", pheno="p"))
    with pytest.raises(PathwayError, match="All 40 people left are cases"):
        assoc(Study(bfile="d", pheno="p", pheno_name="Y"))


def test_ids_are_text(dosages):
    expected = assoc(Study(bfile="d"))
    ids = ["007", "7", "1e3", "1000", "NA", *(f"s{i}" for i in range(35))]
    write_rows("d.fam", [(0, iid, 0, 0, 0, -9) for iid in ids])
    write_rows("p", [(iid, iid, 1 + i % 2) for i, iid in enumerate(ids)][::-1])
    assert assoc(Study(bfile="d", pheno="p")).equals(expected)


def test_ids_and_covariates_that_resemble_header_names(dosages, caplog):
    write_rows("d.fam", [(f"ID{i}", f"ID{i}", 0, 0, 0, 1 + i % 2) for i in range(40)])
    listed = write_rows("list", [(f"ID{i}",) for i in range(10)])
    assert set(assoc(Study(bfile="d", remove=listed))["N"]) == {30}
    write_rows("covar", [("IID", "FAMILY"), *((f"ID{i}", i % 3) for i in range(40))])
    assert not assoc(Study(bfile="d", covar="covar")).equals(assoc(Study(bfile="d")))
    assoc(Study(bfile="d", remove=write_rows("list", [("ID3", "withdrawn")])))
    assert "No one in list (such as 'ID3 withdrawn')" in caplog.text


def test_an_iid_in_two_families_needs_its_fid(dosages):
    write_rows("d.fam", [(f"F{i // 2}", i % 2 + 1, 0, 0, 0, 1 + i % 2) for i in range(40)])
    write_rows("list", [("F3", 1), ("F99", 2)])
    assert set(assoc(Study(bfile="d", remove="list"))["N"]) == {39}
    write_rows("list", [(1,)])
    with pytest.raises(PathwayError, match="IID of several people"):
        assoc(Study(bfile="d", remove="list"))


def test_keep_and_remove_equal_a_smaller_fileset(dosages):
    write_rows("keep", [(f"s{i}",) for i in range(3, 38)])
    write_rows("remove", [("s9", "s9"), ("s0", "s0")])
    people = [i for i in range(3, 38) if i != 9]
    write_fileset("e", dosages[:, people], status=[1 + i % 2 for i in people])
    assert assoc(Study(bfile="d", keep="keep", remove="remove")).equals(assoc(Study(bfile="e")))


@pytest.mark.parametrize("parents", [[(0, 0), ("s0", 0)], [("dad", "mum"), ("other", "mum")]])
def test_close_relatives_stop_the_run(dosages, parents):
    rows = rows_of("d.fam")
    for row, pair in zip(rows, parents, strict=False):
        row[0], row[2:4] = "F", pair
    write_rows("d.fam", rows)
    with pytest.raises(
        PathwayError, match=r"lines 1 and 2: .* --keep, .* --sumstats, or add --allow-related"
    ):
        assoc(Study(bfile="d"))
    assert set(assoc(Study(bfile="d", allow_related=True))["N"]) == {40}
    assert set(assoc(Study(bfile="d", remove=write_rows("r", [("F", "s0")])))["N"]) == {39}


@pytest.mark.parametrize("trait", [[2, 2] + [1, 2] * 19, np.sin(np.arange(40))])
def test_categorical_covariates(dosages, caplog, trait):
    caplog.set_level(logging.INFO)
    centre = np.array(["Tiny"] * 2 + ["North", "north", "Far South"] * 12 + ["North", "NA"])
    write_values("p", Y=trait)
    write_values("words", centre=centre, batch=np.where(centre == "Tiny", "b2", "b1"))
    dummies = {
        level: np.where(centre == "NA", -9, centre == level) for level in ("Tiny", "Far South")
    }
    write_values("dummies", A=dummies["Tiny"], B=dummies["Far South"])
    words, numbers = (assoc(Study(bfile="d", pheno="p", covar=f)) for f in ("words", "dummies"))
    np.testing.assert_allclose(words["P"], numbers["P"], rtol=1e-6)
    assert "Covariate batch=b2 dropped" in caplog.text
    assert "1 people dropped: missing covariate" in caplog.text


@pytest.mark.parametrize("trait", ["QT", "CC"])
def test_the_trait_among_the_covariates_is_refused(cohort, trait):
    with pytest.raises(PathwayError, match="predict the trait perfectly"):
        assoc(replace(STUDY, pheno_name=trait, covar="c.pheno"))


def test_covariates_by_name_and_range(cohort):
    write_rows("three", [row[:3] + row[5:] for row in rows_of("c.covar")])
    named = assoc(replace(STUDY, covar_name=["pc2-PC3", "AGE"]))
    assert named.equals(assoc(replace(STUDY, covar="three")))


def test_every_dropped_snp_has_its_reason():
    rng = np.random.default_rng(2)
    dosages = rng.integers(0, 3, (17, 100))
    dosages[0], dosages[1, :11], dosages[2], dosages[2, 0] = 1, MISSING, 0, 1
    dosages[16, :10] = MISSING
    bim = make_bim([1] * 5 + ["chr6", 7, 8, 9, 23, 25, "Y", 26, 0, 2, 2, 2])
    bim.loc[[5, 14], "BP"] = 30_000_000, -1
    write_fileset("d", dosages, bim, [1, 2] * 50)
    write_values("covar", G=dosages[15])
    study = Study(
        bfile="d",
        covar="covar",
        extract=write_rows("extract", [bim["SNP"].drop(3)], " "),
        exclude=write_rows("exclude", [["RS5"]]),
        exclude_range=[
            "MHC",
            "chr7:1-5,000",
            write_rows("ranges", [(8, 5000, 5000), (2, 15_001, 16_000)]),
        ],
    )
    assert list(assoc(study)["SNP"]) == ["rs9", "rs17"][::-1]
    reasons = read_table("pathway.assoc.dropped.tsv").set_index("ID")["REASON"]
    words = (
        "constant geno maf extract exclude range range range - geno XY Y MT unplaced unplaced covar"
    )
    assert len(reasons) == 15
    for snp, word in zip(bim["SNP"], words.split(), strict=False):
        assert word == "-" or word in reasons[snp]
    assert set(assoc(Study(bfile="d", chr=["chr2", "7-8"]))["CHR"]) == {2, 7, 8}
    with pytest.raises(PathwayError, match="No SNP is left"):
        assoc(Study(bfile="d", chr="Y"))


def test_snp_order_and_split_into_filesets_do_not_matter(cohort):
    before = tables()
    bim, calls = (
        np.array(rows_of("c.bim")),
        np.fromfile("c.bed", np.uint8, offset=3).reshape(900, -1),
    )
    for name, rows in zip(
        "abc", np.split(np.random.default_rng(0).permutation(900), 3), strict=True
    ):
        write_rows(f"{name}.bim", bim[rows])
        write_rows(f"{name}.fam", rows_of("c.fam"))
        Path(f"{name}.bed").write_bytes(b"\x6c\x1b\x01" + calls[rows].tobytes())
    write_rows("list", [["a"], ["b.bed", "b.bim", "b.fam"], ["c"]], " ")
    listed = replace(STUDY, bfile=None, bfile_list="list")
    assert tables(listed) == before
    write_rows("b.fam", rows_of("b.fam")[::-1])
    with pytest.raises(PathwayError, match="same people in the same order"):
        tables(listed)
    write_rows("list", [["a"], ["a"]])
    with pytest.raises(PathwayError, match="repeats an earlier fileset"):
        tables(listed)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_bed_in_the_early_layout(dosages):
    dosages[2, 5] = MISSING
    write_fileset("d", dosages[:7], status=[1, 2] * 20)
    expected = assoc(Study(bfile="d"))
    Path("d.bed").write_bytes(b"\x6c\x1b\x00" + pack(dosages[:7].T).tobytes())
    assert assoc(Study(bfile="d")).equals(expected)


def test_swapped_alleles_flip_beta_only(dosages):
    def run(values):
        write_fileset("d", values, status=[1, 2] * 20)
        genes = Genes(genes=write_rows("genes", [(1, 1, 20_000, "A"), (1, 30_000, 40_000, "B")]))
        results = artp(study=Study(bfile="d"), genes=genes, run=Run(force=True))
        return read_table("pathway.assoc.tsv"), results.genes

    (snps, genes), (flipped, same) = run(dosages), run(2 - dosages)
    np.testing.assert_allclose(flipped["BETA"], -snps["BETA"], atol=1e-12)
    pd.testing.assert_frame_equal(same, genes)


def test_snps_without_a_unique_id_stay_distinct(dosages):
    ids = [".", ".", ".", "rs1", "rs1", "rs2", "rs3", "rs4"]
    write_fileset(
        "d",
        dosages,
        make_bim([1] * 8).assign(SNP=ids, BP=[1, 1, 2, 3, 3, 4, 5, 6], A1=list("AAAATAAA")),
        [1, 2] * 20,
    )
    write_rows(
        "map", [("Gene", "SNP"), ("NA", "rs1"), ("B", "."), ("C", "1:1:A:G:2"), ("C", "1:2:A:G")]
    )
    genes = artp(study=Study(bfile="d"), genes=Genes(mapping="map")).genes.set_index("GENE")
    assert genes["N_SNPS"].to_dict() == {"NA": 2, "C": 2}
    assert genes["BEST_SNP"]["NA"] in ("1:3:A:G", "1:3:T:G")
    assert list(read_table("pathway.permute.dropped.tsv")["ID"]) == [".", "B"]


def test_spaces_between_tabs_are_part_of_a_name(dosages):
    rows = [(f"s{n}", f"Site {'AB'[n % 2]}", n % 7, np.sin(n), n % 2) for n in range(40)]
    rows.insert(0, ("IID", "site", "height", "weight", "smoking status"))

    def weight(path):
        return assoc(Study(bfile="d", pheno=path, pheno_name="weight"))

    expected = weight(write_rows("commas", rows, ","))
    assert weight(write_rows("tabs", rows)).equals(expected)
    mixed = [("FID IID", "weight"), *((f"{row[0]} {row[0]}", row[3]) for row in rows[1:])]
    assert weight(write_rows("mixed", mixed)).equals(expected)


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("remove", '"IID"\n"1" s17\n"2" s18\n', "line 2: .* row.names = FALSE"),
        ("exclude_range", "CHR START END\n1 6 25000000 34000000\n", "row.names = FALSE"),
        ("pheno", "".join(f"s{n} {[1, 2, -99][n % 3]}\n" for n in range(40)), "'-99' stands among"),
        ("covar", "IID\tA\tB\ns0\t1\t2\ns1\t3\t4\ns2\t0.", "line 4: 2 fields where 3"),
    ],
)
def test_files_that_could_be_misread_are_refused(dosages, option, text, message):
    Path("f").write_text(text)
    with pytest.raises(PathwayError, match=message):
        assoc(Study(bfile="d", **{option: "f"}))


def test_results_never_replace_an_input(cohort):
    mine = Path("c.genes").rename("pathway.genes.tsv")
    with pytest.raises(PathwayError, match=r"pathway.genes.tsv is an input"):
        tables(genes=Genes(genes=mine))


def test_a_maps_cell_may_hold_several_genes_or_none(cohort):
    rows = [
        ("SNP", "GENE", "PATHWAY"),
        ("rs1", "A;B", "P"),
        ("rs2", "B, C", "Q"),
        ("rs3", "---", "P"),
    ]
    results = artp(
        study=STUDY, genes=Genes(mapping=write_rows("map", rows)), replicates=Replicates(perms=9)
    )
    assert dict(results.genes[["GENE", "N_SNPS"]].to_numpy()) == {"A": 1, "B": 2, "C": 1}
    assert list(results.pathways["N_LISTED"]) == [2, 2]


def test_sets_in_columns_are_refused(cohort):
    sets = [[f"A long name of {row[0]}", *row[1:10]] for row in rows_of("c.gmt")]
    with pytest.raises(PathwayError, match="has a set in each column"):
        tables(sets=[write_rows("sheet", zip(*sets, strict=True))])
