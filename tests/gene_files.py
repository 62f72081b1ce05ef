"""The same genes, written in each layout by that layout's own rules."""

import os
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

shares_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


class Gene(NamedTuple):
    chromosome: int | str
    start: int
    end: int
    symbol: str
    number: int = 1
    biotype: str = "protein_coding"
    synonyms: tuple[str, ...] = ()

    @property
    def ensembl(self):
        return f"ENSG{self.number:011}"


def text_of(rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def _features(sequence, gene, of_gene, of_exon):
    """The gene, unless `of_gene` is None, and an exon at each of its ends."""
    spans = [("exon", gene.end, gene.end, of_exon), ("exon", gene.start, gene.start, of_exon)]
    if of_gene:
        spans.insert(0, ("gene", gene.start, gene.end, of_gene))
    return [(sequence, "a source", *span[:3], ".", "-", ".", span[3]) for span in spans]


def _gencode_gtf(gene, gene_row=True):
    about = (
        f'gene_id "{gene.ensembl}.4_3"; gene_type "{gene.biotype}"; gene_name "{gene.symbol}"; '
        f'level 2; hgnc_id "HGNC:{gene.number}";'
    )
    return _features(f"chr{gene.chromosome}", gene, gene_row and about, about)


def _gencode_gff(gene, gene_row=True):
    name = quote(gene.symbol)
    about = f"gene_id={gene.ensembl}.4;gene_type={gene.biotype};gene_name={name}"
    whole, part = f"ID={gene.ensembl}.4;{about}", f"ID=exon:1;Parent=ENST1.1;{about}"
    return _features(f"chr{gene.chromosome}", gene, gene_row and whole, part)


def _ensembl_gff(gene):
    about = (
        f"ID=gene:{gene.ensembl};Name={quote(gene.symbol)};biotype={gene.biotype};description=a%2C "
        f"b [Source:HGNC Symbol%3BAcc:HGNC:{gene.number}];gene_id={gene.ensembl}"
    )
    return _features(gene.chromosome, gene, about, "Parent=transcript:ENST1;Name=ENSE1")


def _refseq_gtf(gene):
    about = (
        f'gene_id "{gene.symbol}"; transcript_id ""; db_xref "GeneID:{gene.number}"; db_xref '
        f'"HGNC:HGNC:{gene.number}"; description "a; b"; gene "{gene.symbol}"; '
    )
    more = "".join(f'gene_synonym "{name}"; ' for name in gene.synonyms)
    whole = f'{about}gene_biotype "{gene.biotype}"; {more}'
    return _features(f"NC_{gene.chromosome:06}", gene, whole, about)


def _refseq_gff(gene):
    name = quote(gene.symbol)
    about = f"Dbxref=GeneID:{gene.number},HGNC:HGNC:{gene.number};gene={name}"
    more = f"gene_biotype={gene.biotype};gene_synonym={','.join(gene.synonyms)}"
    whole = f"ID=gene-{name};Name={name};{about};{more}"
    return _features(f"NC_{gene.chromosome:06}", gene, whole, f"ID=exon-1;Parent=rna-1;{about}")


def _bed(gene):
    return f"chr{gene.chromosome}", gene.start - 1, gene.end, gene.symbol


# The top of the file, and the rows of a gene.
LAYOUTS = {
    "ranges": ("", lambda gene: [gene[:4]]),
    "ranges with groups": ("", lambda gene: [(*gene[:4], "group")]),
    "gene.loc": ("", lambda gene: [(gene.symbol, *gene[:3])]),
    "gene.loc, strand": ("", lambda gene: [(gene.symbol, *gene[:3], "+")]),
    "gene.loc, symbol": ("", lambda gene: [(gene.number, *gene[:3], gene.symbol)]),
    "gene.loc, both": ("", lambda gene: [(gene.number, *gene[:3], "-", gene.symbol)]),
    "BioMart": (
        "Gene stable ID\tChromosome/scaffold name\tGene start (bp)\tGene end (bp)\tGene name\n",
        lambda gene: [(gene.ensembl, *gene[:4])],
    ),
    "BED6": ("", lambda gene: [(*_bed(gene), 0, "+")]),
    "BED, header": ("#chrom\tchromStart\tchromEnd\tname\n", lambda gene: [_bed(gene)]),
    "BED, tracks": ("browser hide all\n", lambda gene: [("track name=a",), _bed(gene)]),
    "GENCODE GTF": ("##provider: GENCODE\n", _gencode_gtf),
    "GENCODE GTF, no gene rows": ("", lambda gene: _gencode_gtf(gene, gene_row=False)),
    "GENCODE GFF3": ("##gff-version 3\n", _gencode_gff),
    "GENCODE GFF3, no gene rows": ("", lambda gene: _gencode_gff(gene, gene_row=False)),
    "Ensembl GFF3": ("", lambda gene: [*_ensembl_gff(gene), ("###",)]),
    "RefSeq GTF": ("#gtf-version 2.2\n", _refseq_gtf),
    "RefSeq GFF3": ("##gff-version 3\n", _refseq_gff),
}
ANNOTATIONS = [layout for layout in LAYOUTS if "GTF" in layout or "GFF3" in layout]


def gene_text(layout, genes):
    top, rows_of = LAYOUTS[layout]
    return top + text_of(row for gene in genes for row in rows_of(gene))


def snp_table(places, ids=None):
    snps = pd.DataFrame(sorted(places), columns=["CHR", "BP"])
    names = pd.array(ids or [f"rs{row + 1}" for row in snps.index], "string[pyarrow]")
    return snps.assign(SNP=names, ID=names)


def snps_by_gene(gene_map):
    return dict(zip(gene_map.genes["GENE"], map(list, gene_map.snps), strict=True))


@contextmanager
def piped(data):
    """A path like a shell's <(...): it has no telling name, and can be read once."""
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(data)
        yield f"/dev/fd/{reading}"


@st.composite
def damaged(draw, text):
    """The text's bytes, with a few stretches cut out or overwritten."""
    data = text.encode()
    scraps = [b"", b"\t", b"\n", b" ", b'"', b",", b";", b"=", b"#", b"%", b"-", b".", b"\0"]
    scraps += [b"\xff", b"9" * 30, b"END", b"nan", b"1e999", b"\x0c", "²".encode()]
    for _ in range(draw(st.integers(1, 4))):
        at, cut = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 3, 20, 10_000]))
        data = data[:at] + draw(st.sampled_from(scraps)) + data[at + cut :]
    return data
