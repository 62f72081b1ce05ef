"""SNP-to-gene maps and gene sets in every layout."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathwaycli import Genes, PathwayError, Replicates, Sets, Study, artp
from pathwaycli.formats import gene_limits
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.formats.maps import read_mapping
from pathwaycli.study.genes import map_genes
from tests.conftest import read_table
from tests.gene_files import damaged, piped, shares_folder, snp_table, snps_by_gene, text_of


def pairs_of(lists):
    return [(name, member) for name, members in lists.items() for member in members]


MAPS = {
    "ARTP": lambda genes: text_of([("SNP", "Gene"), *((s, g) for g, s in pairs_of(genes))]),
    "ARTP2": lambda genes: text_of([("Chr", "Gene", "SNP"), *((1, *p) for p in pairs_of(genes))]),
    "GenGen": lambda genes: text_of((snp, gene, 0) for gene, snp in pairs_of(genes)),
    ".set": lambda genes: "".join("\n".join([g, *s, "END\n\n"]) for g, s in genes.items()),
    ".set in rows": lambda genes: text_of(([g, *s, "END"] for g, s in genes.items()), " "),
    ".genes.annot": lambda genes: (
        "# window_up = 0\n# window_down = 0\n"
        + text_of([gene, "X:1:9", *snps] for gene, snps in genes.items())
    ),
}
SETS = {
    "GMT": lambda sets: text_of([name, "na", *genes] for name, genes in sets.items()),
    "GMT, no description": lambda sets: text_of([n, "", *g, ""] for n, g in sets.items()),
    "GMT, words": lambda sets: text_of([n, "A gene set", *g] for n, g in sets.items()),
    "MAGMA": lambda sets: text_of(([name, *genes] for name, genes in sets.items()), " "),
    "MAGMA, one tab": lambda sets: text_of([n, " ".join(g)] for n, g in sets.items()),
    "pairs": lambda sets: text_of(pairs_of(sets)),
    "header": lambda sets: text_of([("Pathway", "Gene"), *pairs_of(sets)], ","),
    "gene first": lambda sets: text_of([("gene", "set"), *(p[::-1] for p in pairs_of(sets))]),
}
SNPS = snp_table([(1, 100), (1, 200), (1, 300), (2, 200)])
GENES = {"A": ["rs1", "rs2"], "NA": ["rs2", "rs4"]}


def lists(name, member):
    names, members = (st.integers(1, 30).map(form.format) for form in (name, member))
    return st.dictionaries(names, st.lists(members, min_size=2, unique=True), min_size=1)


def mapped(text, snps=SNPS):
    Path("map").write_text(text)
    return map_genes(Genes(mapping="map"), snps)


def sets_of(text, name="sets"):
    Path(name).write_text(text)
    return read_gene_sets([name])


@pytest.mark.parametrize("layout", MAPS)
@shares_folder
@given(st.sampled_from(["G{}", "{}"]).flatmap(lambda gene: lists(gene, "rs{}")))
def test_a_written_map_reads_back_from_a_pipe(layout, genes):
    with piped(MAPS[layout](genes).encode()) as path:
        pairs = read_mapping(path)[0]
    assert list(zip(pairs["GENE"], pairs["SNP"], strict=True)) == pairs_of(genes)


@pytest.mark.parametrize("layout", SETS)
@shares_folder
@given(st.sampled_from(["G{}", "{}", "ENSG0{}"]).flatmap(lambda gene: lists("Set_{}", gene)))
def test_written_sets_read_back_from_a_pipe(layout, sets):
    with piped(SETS[layout](sets).encode()) as path:
        assert read_gene_sets([path]) == sets


@pytest.mark.parametrize(
    ("write", "read"),
    [(write, lambda path: map_genes(Genes(mapping=path), SNPS).genes) for write in MAPS.values()]
    + [(write, lambda path: read_gene_sets([path])) for write in SETS.values()],
    ids=[*MAPS, *SETS],
)
@shares_folder
@given(st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(write, read, data):
    Path("broken").write_bytes(data.draw(damaged(write(GENES))))
    try:
        outcome = len(read("broken")) > 0
    except PathwayError as error:
        outcome = "broken" in str(error) and "\n" not in str(error)
    assert outcome


@pytest.mark.parametrize("layout", MAPS)
def test_a_map_needs_no_positions(layout):
    gene_map = mapped(MAPS[layout](GENES), snp_table([(0, 0)] * 4))
    assert snps_by_gene(gene_map) == {"A": [0, 1], "NA": [1, 3]}
    assert gene_map.sets == ({"ALL": ["A", "NA"]} if "ARTP" in layout else {})


@pytest.mark.parametrize("layout", [".set in rows", ".genes.annot", "GenGen"])
@pytest.mark.parametrize("mark", ",;")
def test_a_map_from_a_spreadsheet(layout, mark):
    text = MAPS[layout](GENES).replace("\t", mark).replace(" ", mark)
    assert snps_by_gene(mapped(text)) == {"A": [0, 1], "NA": [1, 3]}


def test_a_map_of_the_genome_is_no_pathway():
    assert mapped(MAPS["ARTP"]({f"G{number}": ["rs1"] for number in range(1001)})).sets == {}


def test_artp2_places():
    text = MAPS["ARTP2"]({"A": ["150-300"], "B": ["C1P100", "2:200", "C1P101"], "C": ["1-99"]})
    gene_map = mapped(text)
    assert snps_by_gene(gene_map) == {"A": [1, 2], "B": [0, 3]}
    assert list(gene_map.dropped["ID"]) == ["1-99", "C1P101", "C"]
    unplaced = snp_table([(0, 0)] * 2, ["1:100", "C2P200"])
    assert snps_by_gene(mapped(text, unplaced)) == {"B": [0, 1]}


@pytest.mark.parametrize("top", ["", "Marker\tGene\tDistance\n", "a\tb\tc\n"])
def test_gengen_joins_genes_and_marks_snps_without_any(top):
    text = f"{top}rs1\tA,B\t0\nrs2\tNOT_FOUND\tNOT_FOUND\nrs3\tB\t1e+05\n"
    assert snps_by_gene(mapped(text)) == {"A": [0], "B": [0, 2]}


def test_empty_and_unclosed_plink_sets():
    gene_map = mapped("My own sets\nA\nrs1\nrs9\nEND\nB\nEND\n")
    assert (snps_by_gene(gene_map), list(gene_map.dropped["ID"])) == ({"A": [0]}, ["rs9", "B"])
    with pytest.raises(PathwayError, match="line 4: the set 'B' has no END"):
        mapped("A\nrs1\nEND\nB\nrs2\n")


def test_magma_rows_and_gmt_are_told_apart():
    apart, linked = "S\tA1\tB1\tC1\nT\tD1\tE1\n", "S\tA1\tB1\tC1\nT\tB1\tE1\n"
    assert sets_of(linked)["S"] == sets_of(apart, "a.sets")["S"] == ["A1", "B1", "C1"]
    assert sets_of(apart, "a.gmt")["S"] == ["B1", "C1"]
    for text, name in ((apart, "a.txt"), (linked, "a.gmt")):
        with pytest.raises(PathwayError, match="line 1: 'A1' could be a gene or a description"):
            sets_of(text, name)


@pytest.mark.parametrize("description", ["WP{}", "GO:{}", "http://a.org/{}", "2"])
def test_descriptions_that_resemble_genes(description):
    rows = [(f"TF{n}", description.format(n), "TF1", f"{n}0") for n in (1, 2, 3)]
    assert sets_of(text_of(rows)) == {name: genes for name, _, *genes in rows}


def test_sets_named_after_a_gene_need_a_telling_file_name():
    text = "TP53\tTP53\tMDM2\nMDM2\tMDM2\tTP53\n"
    assert sets_of(text, "a.gmt")["TP53"] == ["MDM2"]
    assert sets_of(text, "a.sets")["TP53"] == ["TP53", "MDM2"]
    with pytest.raises(PathwayError, match="could be a gene or a description"):
        sets_of(text)


def test_a_long_table_without_a_header_is_not_taken_for_gmt():
    with pytest.raises(PathwayError, match="header that names the columns PATHWAY and GENE"):
        sets_of("Cell cycle\tGO:1\tA\nCell cycle\tGO:1\tB\n")


@pytest.mark.parametrize("layout", ["GMT", "pairs", "header"])
@pytest.mark.parametrize("limit", ["SETS", "MEMBERS"])
def test_limits_on_sets(monkeypatch, limit, layout):
    monkeypatch.setattr(getattr(gene_limits, limit), "most", 1)
    with pytest.raises(PathwayError, match=r"^sets: over the limit of 1 "):
        sets_of(SETS[layout](GENES))


@pytest.mark.parametrize("layout", ["ARTP", ".set"])
@pytest.mark.parametrize("limit", ["GENES", "PAIRS"])
def test_limits_on_maps(monkeypatch, limit, layout):
    monkeypatch.setattr(getattr(gene_limits, limit), "most", 1)
    with pytest.raises(PathwayError, match=r"^map: over the limit of 1 "):
        mapped(MAPS[layout](GENES))


def test_names_reach_the_tables_whole_and_ids_reach_a_later_stage(cohort):
    genes = {"11": "=SUM(A1)", "12": "A,B", "13": 'say "x" β', "14": "NA"}
    sets = {"+1, or 5% (of β)": ["11"], 'a "quoted" set': ["12"], "@x": ["13"], "NA": ["14"]}
    rows = [(id, on, 1, 20_000, "+", name) for on, (id, name) in enumerate(genes.items(), 1)]
    Path("g").write_text(text_of(rows))
    Path("s").write_text(SETS["GMT"](sets))
    artp(study=Study(bfile="c"), genes=Genes(genes="g"), replicates=Replicates(perms=20))
    artp(sets=Sets(sets="s"))
    assert set(read_table("pathway.genes.tsv")["GENE"]) == {"'=SUM(A1)", "A,B", 'say "x" β', "NA"}
    top = dict(read_table("pathway.pathways.tsv")[["PATHWAY", "TOP_GENES"]].to_numpy())
    assert top == {
        "'+1, or 5% (of β)": "'=SUM(A1)",
        'a "quoted" set': "[A,B]",
        "'@x": 'say "x" β',
        "NA": "NA",
    }


def test_an_artp_map_is_tested_as_one_pathway(cohort):
    Path("map").write_text(MAPS["ARTP2"](GENES))
    results = artp(
        study=Study(bfile="c"), genes=Genes(mapping="map"), replicates=Replicates(perms=20)
    )
    assert results.pathways[["PATHWAY", "N_GENES", "N_SNPS"]].to_numpy().tolist() == [["ALL", 2, 3]]
