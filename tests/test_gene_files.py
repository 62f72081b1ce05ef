"""Gene locations in every layout, the ids of genes, and genome builds."""

import gzip
import logging
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathwaycli import Genes, PathwayError, Sets
from pathwaycli.formats import gene_limits
from pathwaycli.formats.builds import named_build
from pathwaycli.formats.regions import read_gene_locations, read_ranges
from pathwaycli.study.genes import map_genes
from pathwaycli.study.sets import find_genes, match_sets
from tests.gene_files import (
    ANNOTATIONS,
    LAYOUTS,
    Gene,
    damaged,
    gene_text,
    piped,
    shares_folder,
    snp_table,
    snps_by_gene,
)

GENES = [Gene(1, 100, 200, "NA", 7157), Gene(2, 300, 900, "AL627309.1", 1956)]
SNPS = snp_table([(1, 99), (1, 100), (1, 200), (1, 201), (2, 500), (23, 500)])


def write(text, name="genes"):
    Path(name).write_text(text)
    return name


def mapped(text, snps=SNPS, build=None, **options):
    return map_genes(Genes(genes=write(text), window=0, **options), snps, build)


def found(gene_map, name):
    return sorted(gene_map.genes["GENE"][find_genes(gene_map.genes, [name])["row"]])


@pytest.mark.parametrize("layout", LAYOUTS)
@shares_folder
@given(
    st.dictionaries(
        st.from_regex(r"[A-Z][A-Z0-9]{0,4}([-.@]1)?", fullmatch=True),
        st.tuples(st.integers(1, 24), st.integers(27, 10**8), st.integers(0, 10**6)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([bytes, gzip.compress]),
)
def test_written_genes_read_back_from_a_pipe(layout, drawn, pack):
    genes = [
        Gene(on, start, start + length, symbol, number)
        for number, (symbol, (on, start, length)) in enumerate(drawn.items(), 1)
    ]
    with piped(pack(gene_text(layout, genes).encode())) as path:
        regions = read_gene_locations(path).regions
    assert regions.to_numpy().tolist() == [list(gene[:4]) for gene in genes]


@pytest.mark.parametrize("layout", LAYOUTS)
@shares_folder
@given(st.data())
def test_a_damaged_gene_file_is_read_or_refused_in_one_line(layout, data):
    Path("genes").write_bytes(data.draw(damaged(gene_text(layout, GENES))))
    try:
        outcome = len(map_genes(Genes(genes="genes"), SNPS).genes) > 0
    except PathwayError as error:
        outcome = "genes" in str(error) and "\n" not in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        ("ranges", "PLINK ranges: positions count from 1"),
        ("gene.loc, both", "MAGMA gene.loc: positions count from 1"),
        ("BED6", "UCSC BED, by its score and strand columns: starts count from 0"),
        ("RefSeq GFF3", "GFF3: positions count from 1"),
    ],
)
def test_both_ends_are_included_and_the_rule_is_logged(caplog, layout, said):
    caplog.set_level(logging.INFO)
    assert snps_by_gene(mapped(gene_text(layout, GENES))) == {"NA": [1, 2], "AL627309.1": [4]}
    assert said in caplog.text


def test_numbers_as_names_do_not_make_a_gene_loc():
    assert read_ranges(write("6 1 5000000 1\n")).tolist() == [[6, 1, 5_000_000]]
    assert snps_by_gene(mapped("1 100 200 7157\n")) == {"7157": [1, 2]}
    assert snps_by_gene(mapped("2 1 100 200\n")) == {"2": [1, 2]}


@pytest.mark.parametrize("layout", ANNOTATIONS)
def test_biotypes(layout):
    text = gene_text(layout, [GENES[0], GENES[1]._replace(biotype="lncRNA")])
    usual = mapped(text)
    assert list(usual.genes["GENE"]) == ["NA"]
    assert list(usual.dropped["REASON"]) == ["not of --gene-type protein_coding"]
    assert list(mapped(text, gene_type="lncrna").genes["GENE"]) == ["AL627309.1"]
    assert len(mapped(text, gene_type="all").genes) == 2
    with pytest.raises(PathwayError, match=r"biotype 'lincRNA'.* protein_coding, lncRNA"):
        mapped(text, gene_type=["protein_coding", "lincRNA"])


@pytest.mark.parametrize("text", ["1 100 200 A\n", '1\ts\texon\t100\t200\t.\t+\t.\tgene_id "A";\n'])
def test_a_file_without_biotypes(text):
    assert snps_by_gene(mapped(text)) == {"A": [1, 2]}
    with pytest.raises(PathwayError, match="gives no biotypes"):
        mapped(text, gene_type="all")


def test_a_gff3_with_escapes_a_long_header_and_sequences():
    header = "".join(f"##sequence-region scaffold{number} 1 50\n" for number in range(300))
    text = gene_text("Ensembl GFF3", [GENES[0]._replace(symbol="a;b=c,β")])
    assert snps_by_gene(mapped(f"{header}{text}##FASTA\n>1\nACGT\n")) == {"a;b=c,β": [1, 2]}


def test_a_gtf_from_a_spreadsheet():
    rows = (line.rpartition("\t") for line in gene_text("RefSeq GTF", GENES).splitlines()[1:])
    text = "".join(f'{start}\t"' + last.replace('"', '""') + '"\t\t\n' for start, _, last in rows)
    assert found(mapped(f"My genes\n{text}"), "7157") == ["NA"]


def test_far_copies_of_a_gene_without_its_own_row_leave_the_gap_out():
    copies = [GENES[0], GENES[0]._replace(start=9_000_000, end=9_000_100)]
    snps = snp_table([(1, 150), (1, 5_000_000), (1, 9_000_050)])
    assert snps_by_gene(mapped(gene_text("GENCODE GTF, no gene rows", copies), snps)) == {
        "NA": [0, 2]
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: text.rindex("exon")], r"line 7: .* is not the 9 fields"),
        (lambda text: text.replace("\t", " "), r"line 2: .* separated by tabs"),
        (lambda text: text.replace("300\t900", "900\t300"), r"line 5: '900' to '300' is not"),
        (
            lambda text: text.replace("gene_id", "id").replace("\tgene\t", "\tx\t"),
            r"line 2: .* has no gene_id",
        ),
    ],
)
def test_a_bad_annotation_row_is_named(change, message):
    with pytest.raises(PathwayError, match=message):
        mapped(change(gene_text("GENCODE GTF", GENES)))


@pytest.mark.parametrize(
    ("layout", "ids"),
    [
        ("gene.loc, both", ["7157", "7157.0"]),
        ("BioMart", ["ENSG00000007157"]),
        ("GENCODE GTF", ["ENSG00000007157", "ENSG00000007157.9", "HGNC:7157"]),
        ("Ensembl GFF3", ["ENSG00000007157.1", "HGNC:7157"]),
        ("RefSeq GTF", ["7157", "HGNC:7157"]),
        ("RefSeq GFF3", ["7157", "HGNC:7157"]),
    ],
)
def test_a_gene_answers_to_every_id_and_counts_once(layout, ids):
    gene_map = mapped(gene_text(layout, GENES))
    assert [found(gene_map, name) for name in ids] == [["NA"]] * len(ids)
    assert found(gene_map, "AL627309") == found(gene_map, "AL627309.2") == []
    sets = {"all": ["NA", *ids, "ENSG00000000003", "ENSG00000000003.2"], "ids": ids}
    table = match_sets(sets, gene_map.genes, Sets()).table
    assert table.to_numpy().tolist() == [["all", 2, 1], ["ids", 1, 1]]


def test_a_versioned_name_stays_whole_and_answers_without_its_version():
    gene_map = mapped("1 100 200 ENSG00000223972.5\n")
    assert found(gene_map, "ENSG00000223972") == ["ENSG00000223972.5"]
    assert len(match_sets({"S": ["ENSG00000223972"]}, gene_map.genes, Sets()).genes) == 1


@pytest.mark.parametrize("layout", ["RefSeq GTF", "RefSeq GFF3"])
def test_only_sure_synonyms_are_used(layout):
    genes = [
        GENES[0]._replace(synonyms=("OLD", "BOTH", "G5", "rna", "12")),
        GENES[1]._replace(synonyms=("BOTH",)),
        Gene(2, 1, 2, "RNA", 99, "lncRNA"),
        *(Gene(on, 1, 2, f"G{on}", 100 + on) for on in range(3, 23)),
    ]
    gene_map = mapped(gene_text(layout, genes))
    assert [found(gene_map, name) for name in genes[0].synonyms] == [["NA"], [], [], [], []]
    assert found(mapped(gene_text(layout, genes[:-1])), "OLD") == []


def test_genes_that_share_a_symbol():
    genes = [
        Gene(1, 99, 100, "TWO", 1),
        Gene(1, 200, 201, "TWO", 2),
        Gene(2, 400, 600, "ONE", 3),
        Gene(2, 550, 700, "ONE", 4),
        Gene("6_alt", 1, 9, "ONE", 5),
    ]
    gene_map = mapped(gene_text("GENCODE GTF", genes))
    first, second = "TWO:ENSG00000000001", "TWO:ENSG00000000002"
    assert snps_by_gene(gene_map) == {first: [0, 1], second: [2, 3], "ONE": [4]}
    assert found(gene_map, "TWO") == [first, second]
    assert [found(gene_map, gene.ensembl) for gene in genes[1:]] == [[second]] + [["ONE"]] * 3


def test_x_is_analysed_and_y_and_scaffolds_stop_nothing():
    on_x, on_y = (gene_text("GENCODE GTF", [Gene(on, 400, 600, "SHOX")]) for on in "XY")
    others = [Gene("Y", 1, 900, "SRY", 2), Gene("M", 1, 9, "ND1", 3), Gene("X", 1, 9, "FAR", 4)]
    gene_map = mapped(on_y.replace("4_3", "4_PAR_Y") + on_x + gene_text("GENCODE GTF", others))
    assert gene_map.genes.iloc[:, :4].to_numpy().tolist() == [["SHOX", 23, 400, 600]]
    assert dict(gene_map.dropped[["ID", "REASON"]].to_numpy()) == {
        "FAR": "no SNP analysed",
        "ND1": "on Y, XY, MT or a scaffold",
        "SRY": "on Y, XY, MT or a scaffold",
    }
    scaffolds = "".join(f"GL000{number}.1 1 9 U{number}\n" for number in range(300))
    assert snps_by_gene(mapped(f"{scaffolds}chr1 100 100 A\n")) == {"A": [1]}


def test_locations_need_positions():
    with pytest.raises(PathwayError, match="needs the SNPs' positions"):
        mapped("1 100 200 A\n", snp_table([(0, 0)]))


@pytest.mark.parametrize(
    ("text", "build"),
    [
        ("genome_assembly: GRCh38", "GRCh38"),
        ("#!genome-build GRCh37.p13", "GRCh37"),
        ("track db=hg19", "GRCh37"),
        ("reference hs37d5, b37", "GRCh37"),
        ("NCBI build 36 (hg18)", "NCBI36"),
        ("human genome (GRCh38), version 33, mapped to GRCh37 with gencode-backmap", "GRCh37"),
        ("NC_000001.10 NC_000022.10 NC_012920.1", "GRCh37"),
        ("NC_000002.10", "NCBI36"),
        ("NC_000014.9", "GRCh38"),
        ("##sequence-region   22 1 50818468", "GRCh38"),
        ("lifted from hg19", None),
        ("hg19 and hg38", None),
        ("RAB37 RAB38 b370 GRCm38 NC_000001.2 37", None),
    ],
)
def test_named_builds(text, build):
    assert named_build(text) == build


ONLY_37, ONLY_38, IN_NONE = (22, 51_000_000), (17, 83_000_000), (21, 70_000_000)


@pytest.mark.parametrize(
    ("top", "snp", "named", "message"),
    [
        ("# hg38\n", (1, 1), "GRCh37", r"on GRCh38 \(named .* on GRCh37 \(named"),
        ("NC_000001.11 1 2 B\n", ONLY_37, None, r"22:51000000 is past .* in GRCh38"),
        ("17 83000000 83000001 B\n", (1, 1), "GRCh37", r"17:83000000 is past .* in GRCh37"),
        ("22 51000000 51000001 B\n", ONLY_38, None, r"on GRCh37 \(22:.* on GRCh38 \(17:"),
    ],
)
def test_different_builds_stop_the_run(top, snp, named, message):
    with pytest.raises(PathwayError, match=message):
        mapped(f"{top}1 100 200 A\n", snp_table([(1, 150), snp]), named)


@pytest.mark.parametrize(
    ("top", "snp", "named"),
    [
        ("# hg19\n", ONLY_37, "GRCh37"),
        ("1 1 2 B37\n", ONLY_38, None),
        ("22 50000000 51000001 WINDOWED\n", ONLY_38, None),
        ("22 51000000 51000001 B\n", IN_NONE, None),
        ("21 70000000 70000001 B\n", ONLY_38, "GRCh38"),
    ],
)
def test_pairs_that_may_be_sound_do_not(top, snp, named):
    assert "A" in snps_by_gene(mapped(f"{top}1 100 200 A\n", snp_table([(1, 150), snp]), named))


@pytest.mark.parametrize(
    ("limit", "layout"),
    [("GENES", "ranges"), ("GENES", "RefSeq GTF"), ("GENE_ROWS", "BED6"), ("PAIRS", "ranges")],
)
def test_limits(monkeypatch, limit, layout):
    monkeypatch.setattr(getattr(gene_limits, limit), "most", 1)
    with pytest.raises(PathwayError, match=r"^genes: over the limit of 1 "):
        mapped(gene_text(layout, GENES))
