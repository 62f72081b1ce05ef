import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pathwaycli import Genes, PathwayError, Sets
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.formats.maps import read_mapping
from pathwaycli.formats.output import table_text
from pathwaycli.formats.regions import read_gene_locations
from pathwaycli.study.genes import map_genes
from pathwaycli.study.sets import match_sets
from tests.cohort import write_rows
from tests.conftest import read_table
from tests.gene_files import shares_folder

places = st.tuples(st.integers(1, 2), st.integers(1, 40))


@shares_folder
@given(
    st.lists(places, min_size=5),
    st.lists(st.tuples(places, st.integers(0, 9), st.sampled_from("ABCD")), min_size=1),
    st.integers(0, 6),
    st.sampled_from(["all", "nearest"]),
)
def test_snps_reach_the_genes_that_a_search_of_all_pairs_finds(snps, rows, window, assign):
    regions = [(on, start, start + length, name) for (on, start), length, name in rows]
    expected = {}
    for snp, (chromosome, at) in enumerate(sorted(snps)):
        near = [
            (max(start - at, at - end, 0), name)
            for on, start, end, name in regions
            if on == chromosome
        ]
        reach = min([window] + [distance for distance, _ in near if assign == "nearest"])
        for name in {name for distance, name in near if distance <= reach}:
            expected.setdefault(name, []).append(snp)
    assume(expected)
    options = Genes(genes=write_rows("genes", regions), window=window / 1000, assign=assign)
    found = map_genes(options, pd.DataFrame(sorted(snps), columns=["CHR", "BP"]))
    assert dict(zip(found.genes["GENE"], map(list, found.snps), strict=True)) == expected
    assert set(found.dropped["ID"]) == {name for *_, name in regions} - set(expected)


def test_ucsc_bed_counts_from_zero():
    write_rows("genes.bed", [("track name=genes",), ("chr1", 99, 200, "A", 0, "+")])
    assert read_gene_locations("genes.bed").regions.to_numpy().tolist() == [[1, 100, 200, "A"]]


def test_mapping_needs_a_header_and_may_leave_a_pathway_out():
    rows = [
        ("rs1", "A", "Cell cycle"),
        ("rs2", "A", "Cell cycle"),
        ("rs3", "B", ""),
        ("rs4", "C", "NA"),
        ("rs5", ".", "Cell cycle"),
    ]
    pairs, sets = read_mapping(write_rows("map", [("snp", "gene", "pathway"), *rows]))
    assert (list(pairs["GENE"]), sets) == (list("AABC"), {"Cell cycle": ["A"]})
    with pytest.raises(PathwayError, match="needs a header line"):
        read_mapping(write_rows("map", rows))


def test_sets_of_one_name_are_kept_apart_unless_they_are_the_same():
    Path("a.gmt").write_text("β, 5% set\t\tA\tB\tA\t\t\nSame\tx\tA\nNo genes\tx")
    Path("b.gmt.gz").write_bytes(gzip.compress("Same\ty\tA\nβ, 5% set\tx\tC\n".encode()))
    assert read_gene_sets(["a.gmt", "b.gmt.gz"]) == {
        "β, 5% set [a.gmt:1]": ["A", "B"],
        "Same": ["A"],
        "No genes": [],
        "β, 5% set [b.gmt.gz:2]": ["C"],
    }


def test_limits_apply_after_matching():
    genes = [f"G{number}" for number in range(100)]
    absent = [f"X{number}" for number in range(550)]
    sets = {"wide": genes[:50] + absent, "none": absent[:20], "small": genes[:2], "large": genes}
    found = match_sets(sets, pd.DataFrame({"GENE": genes}), Sets(min_genes=3, max_genes=50))
    assert found.table.to_numpy().tolist() == [["wide", 600, 50]]
    assert [reason.split()[0] for reason in found.dropped["REASON"]] == ["no", "fewer", "more"]
    with pytest.raises(PathwayError, match=r"No set is left .*--min-coverage 0.1"):
        match_sets(
            sets, pd.DataFrame({"GENE": genes}), Sets(min_genes=3, max_genes=50, min_coverage=0.1)
        )


def test_letter_case_counts_only_where_the_sets_use_it(caplog):
    found = match_sets(
        {"HIV": ["tat", "C9ORF72"], "Tyr": ["TAT"]},
        pd.DataFrame({"GENE": ["TAT", "C9orf72"]}),
        Sets(),
    )
    assert list(map(list, found.genes)) == [[1], [0]]
    assert "tat and TAT" in caplog.text


def test_names_stay_one_field_and_are_not_formulas():
    names = ["=1+1", "@x", "-2+3", "-", "a\tb", '"q', 'say "x"', "NA"]
    Path("out.tsv").write_text("".join(table_text(pd.DataFrame({"NAME": names, "P": np.nan}))))
    table = read_table("out.tsv")
    assert list(table["NAME"]) == ["'=1+1", "'@x", "'-2+3", *names[3:]]
    assert set(table["P"]) == {"NA"}
