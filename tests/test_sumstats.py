"""Summary statistics: layouts, matching to the reference, and calibration."""

import gzip
import logging
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pathwaycli import Genes, PathwayError, Replicates, Run, Sets, Study, artp, assoc, enrich
from pathwaycli.formats.sumstats import Sumstats
from tests.cohort import write_rows
from tests.conftest import read_table
from tests.gene_files import damaged, shares_folder
from tests.studies import Population, agreement, analyse, on_other_strand, save, swapped
from tests.test_assoc import needs_plink, plink
from tests.test_calibration import faults

STUDIED, REFERENCE = slice(500, None), slice(500)


@pytest.fixture(scope="module")
def population():
    return Population(2500, 60)


@pytest.fixture
def table(population):
    population.write("ref", REFERENCE)
    population.write_genes()
    population.rng = np.random.default_rng(2)
    return population.statistics(STUDIED, population.trait(0.005))


def matched(table, **more):
    return assoc(Study(sumstats=save(table), bfile="ref", **more), run=Run(force=True))


def columns(table, header, sources):
    values = {"-": ".", "ADD": "ADD", "0": 0.5, "NIL": 0} | dict(table.items())
    values |= {"OR": np.exp(table["BETA"]), "Z": table["BETA"] / table["SE"]}
    values |= {"LOG": -np.log10(table["P"]), "NEG": np.log10(table["P"]), "HALF": table["N"] // 2}
    values |= {"a1": table["A1"].str.lower(), "a2": table["A2"].str.lower()}
    # In PLINK 2, the counted allele is REF for some SNPs and ALT for others.
    values |= {"REF": table["A1"].mask(table.index % 3 > 0, table["A2"])}
    values |= {"ALT": table["A2"].mask(table.index % 3 > 0, table["A1"])}
    pairs = zip(header.split(), sources.split(), strict=True)
    return pd.DataFrame({name: values[source] for name, source in pairs})


LAYOUTS = {
    "PLINK .assoc": ("CHR SNP BP A1 F_A F_U A2 CHISQ P OR", "CHR SNP BP A1 0 FREQ A2 0 P OR"),
    "PLINK 2 linear": (
        "#CHROM POS ID REF ALT A1 TEST OBS_CT BETA SE T_STAT P ERRCODE",
        "CHR BP SNP REF ALT A1 ADD N BETA SE Z P -",
    ),
    "PLINK 2 logistic": (
        "#CHROM POS ID REF ALT PROVISIONAL_REF? A1 OMITTED A1_FREQ FIRTH? TEST OBS_CT OR "
        "LOG(OR)_SE Z_STAT NEG_LOG10_P",
        "CHR BP SNP REF ALT - A1 A2 FREQ - ADD N OR SE Z LOG",
    ),
    "REGENIE": (
        "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE CHISQ LOG10P EXTRA",
        "CHR BP SNP A2 A1 FREQ N ADD BETA SE 0 LOG -",
    ),
    "SAIGE": (
        "CHR POS MarkerID Allele1 Allele2 AC_Allele2 AF_Allele2 BETA SE Tstat var p.value "
        "p.value.NA N_case N_ctrl",
        "CHR BP SNP A2 A1 N FREQ BETA SE 0 0 P 0 HALF HALF",
    ),
    "BOLT-LMM": (
        "SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ F_MISS BETA SE P_BOLT_LMM_INF P_BOLT_LMM",
        "SNP CHR BP 0 A1 A2 FREQ 0 BETA SE 0 P",
    ),
    "fastGWA": (
        "CHR SNP POS A1 A2 N AF1 T SE_T P_noSPA BETA SE P CONVERGE",
        "CHR SNP BP A1 A2 N FREQ 0 0 0 BETA SE P 0",
    ),
    "METAL": (
        "MarkerName Allele1 Allele2 Freq1 FreqSE Effect StdErr log(P) Direction HetPVal",
        "SNP a1 a2 FREQ 0 BETA SE NEG - 0",
    ),
    "METAL by size": ("MarkerName Allele1 Allele2 Weight Zscore P-value", "SNP a1 a2 N Z P"),
    "GWAS-SSF": (
        "chromosome base_pair_location effect_allele other_allele odds_ratio standard_error "
        "effect_allele_frequency neg_log_10_p_value",
        "CHR BP A1 A2 OR SE FREQ LOG",
    ),
    "LDSC": ("SNP A1 A2 N Z", "SNP A1 A2 N Z"),
    "an effect allele beside A1 and A2": (
        "SNP A1 A2 effect_allele beta P",
        "SNP REF ALT A1 BETA P",
    ),
    "an empty beta": ("SNP A1 A2 beta odds_ratio n_miss P", "SNP A1 A2 - OR BP P"),
    "a rounded beta": ("SNP A1 A2 BETA SE Z P", "SNP A1 A2 NIL SE Z P"),
    "another order": ("BETA P a2 SNP a1", "BETA P A2 SNP A1"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_files_p_and_sign(table, layout):
    theirs = swapped(table, table.index % 2 == 0).sample(frac=1, random_state=1)
    found = matched(columns(theirs, *LAYOUTS[layout]))
    assert (
        found[["SNP", "A1", "BP"]].to_numpy().tolist()
        == table[["SNP", "A1", "BP"]].to_numpy().tolist()
    )
    assert (np.sign(found["Z"]) == np.sign(table["BETA"])).all()
    normal = 2 * stats.norm.sf(abs(table["BETA"] / table["SE"]))
    np.testing.assert_allclose(found["P"], normal if layout == "LDSC" else table["P"], rtol=1e-9)


@needs_plink
@pytest.mark.parametrize(
    ("test", "suffix"),
    [
        ("--assoc", "qassoc"),
        ("--linear --covar covar", "assoc.linear"),
        ("--linear genotypic", "assoc.linear"),
    ],
)
def test_plinks_own_reports(population, table, test, suffix):
    population.write("study", STUDIED, population.trait())
    write_rows("covar", ((f"s{n}", f"s{n}", n % 7) for n in range(2500)))
    theirs = plink(f"--bfile study {test}", suffix)
    theirs = theirs[theirs["TEST"] == "ADD"] if "TEST" in theirs else theirs
    found = assoc(Study(sumstats=f"plink.{suffix}", bfile="ref"))
    assert dict(zip(found["SNP"], found["P"], strict=True)) == pytest.approx(
        dict(theirs.dropna()[["SNP", "P"]].to_numpy())
    )


def test_p_values_alone_and_any_layout_give_the_same_tables(table):
    def tables(path, **more):
        results = analyse(sumstats=path, bfile="ref", perms=200, **more)
        return results.genes.round(9).to_csv(), results.pathways.round(9).to_csv()

    expected = tables(save(table))
    Path("gz").write_bytes(gzip.compress(table[["P", "SNP"]].to_csv(index=False).encode()))
    assert tables("gz") == expected
    ids = table["CHR"].astype(str) + ":" + table["BP"].astype(str)
    own = pd.DataFrame({"where": ids, "strength": -np.log10(table["P"]), "P": 0.5})
    assert tables(save(own, sep=" "), column=["SNP=where", "log10p=Strength"]) == expected


def test_tiny_p_values_keep_their_order(table, caplog):
    cells = ["1e-400", "1.0E-500", "0", "0.0", "0.0000"]
    given = table.astype({"P": object})
    given.loc[:4, "P"] = cells
    given.loc[:4, "SE"] = [1, 1, given["BETA"].abs()[2] / 60, np.nan, np.nan]
    logs = [float(Decimal(p).log10()) for p in matched(given)["P"][:5]]
    from_z = (np.log(2) + stats.norm.logsf(60)) / np.log(10)
    assert logs == pytest.approx([-400, -500, from_z, from_z, np.log10(5e-5)])
    assert "1 p-values of 0 have no BETA and SE" in caplog.text


def test_strands_and_ambiguous_snps(table):
    ambiguous = (table["A1"] + table["A2"]).isin(["AT", "GC"])
    found = matched(on_other_strand(table, table.index % 2 == 0))
    np.testing.assert_allclose(found["P"], table["P"])
    np.testing.assert_allclose(found["BETA"], table["BETA"].mask(ambiguous), rtol=1e-6)


def test_each_dropped_snp_has_its_reason(table, caplog):
    caplog.set_level(logging.INFO)
    given = table.copy()
    given.loc[0, "N"], given.loc[1, "N"], given.loc[2, "P"] = 900, 4000, np.nan
    given.loc[3, "FREQ"] += 0.4
    given.loc[4, ["A1", "A2"]] = "AT", "A"
    given = pd.concat(
        [
            given,
            given.loc[[5]].assign(P=0.01),
            given.loc[[6]],
            given.loc[[7]].assign(A1="ACC", P=0.01),
        ]
    )
    assert matched(given)["P"][:2].tolist() == pytest.approx(table["P"][6:8].tolist())
    reasons = dict(read_table("pathway.assoc.dropped.tsv")[["ID", "REASON"]].to_numpy())
    assert reasons == {
        "rs1": "N far from the rest",
        "rs2": "N far from the rest",
        "rs3": "no p-value",
        "rs4": "allele frequency far from the reference's",
        "rs6": "on several rows that disagree",
    }
    assert "479 of the 483 rows of stats match" in caplog.text
    assert "2 more have other alleles" in caplog.text


def test_another_build_is_placed_by_the_reference(table, caplog):
    moved = table.assign(BP=table["BP"] + 200_000)
    assert list(matched(moved)["BP"]) == list(table["BP"])
    assert "placed by the reference" in caplog.text
    with pytest.raises(PathwayError, match=r"Only 0 of .* the same genome build"):
        matched(moved.drop(columns="SNP").assign(BP=moved["BP"] + 1))


def test_a_named_build_must_be_that_of_the_genes(table):
    Path("stats-meta.yaml").write_text("genome_assembly: GRCh38\n")
    Path("genes").write_text("# hg19\n" + Path("genes").read_text())
    with pytest.raises(PathwayError, match=r"GRCh37.*GRCh38|GRCh38.*GRCh37"):
        analyse(sumstats=save(table), bfile="ref")


def test_part_of_the_genome_on_either_side(population, table):
    assert len(matched(table[::25])) == 20
    population.write("ref", REFERENCE, bim=population.bim[:24], dosages=population.dosages[:24])
    assert len(matched(table)) == len(matched(table[["SNP", "P"]])) == 24


def test_minor_or_opposite_frequencies_drop_nothing(table, population):
    population.write(
        "ref",
        REFERENCE,
        dosages=np.where(
            table.index.to_numpy()[:, None] % 2, 2 - population.dosages, population.dosages
        ),
    )
    turned = table.assign(FREQ=table["FREQ"].mask(table.index % 2 == 1, 1 - table["FREQ"]))
    for frequency in (np.minimum(table["FREQ"], 1 - table["FREQ"]), 1 - turned["FREQ"]):
        assert len(matched(table.assign(FREQ=frequency))) == len(table)


def drifted(table, fst):
    shape = (1 - fst) / fst
    rng, frequency = np.random.default_rng(3), table["FREQ"]
    return table.assign(FREQ=rng.beta(frequency * shape, (1 - frequency) * shape))


def test_a_close_ancestry_serves(table):
    assert len(matched(drifted(table, 0.01))) > 0.99 * len(table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[t["P"] < 0.05], "filtered by significance"),
        (lambda t: t[t["P"] < 0.5], "filtered by significance"),
        (lambda t: drifted(t, 0.2), r"another ancestry .* Fst of 0\.[01]"),
        (lambda t: t.assign(P=-np.log10(t["P"])), r"line \d+, column P: .* --column LOG10P"),
        (lambda t: t.assign(BETA="1,2x"), "line 2, column BETA: '1,2x' is not a number"),
        (lambda t: t[["SNP", "N"]], "names the p-value. It has SNP, N. Accepted are P, PVALUE"),
        (lambda t: t[["BETA", "P"]], "names the SNP"),
        (lambda t: pd.concat([t, t.assign(P=1 - t["P"])]), "Keep one trait and one test"),
        (lambda t: t[["SNP"]].assign(STAT=t["BETA"] ** 2), "may be chi-squares"),
        (lambda t: t[["SNP"]].assign(log_p=np.log(t["P"])), "It has SNP, log_p.*LOG10P=NAME"),
        (lambda t: t[:0], "no rows"),
    ],
)
def test_unusable_files_are_refused_and_nothing_is_written(table, change, message):
    with pytest.raises(PathwayError, match=message):
        matched(change(table))
    assert not list(Path().glob("pathway*"))


def test_without_a_reference_only_rotation_is_possible(table):
    job = {"genes": Genes(genes="genes", window=0), "sets": Sets(sets="gmt", min_genes=2)}
    job |= {"study": Study(sumstats=save(table)), "replicates": Replicates(perms=200)}
    with pytest.raises(PathwayError, match="need a reference panel"):
        artp(**job)
    assert not list(Path().glob("pathway*"))
    assert set(enrich(**job)["NULL"]) == {"rotate"}
    save(table[["SNP", "P"]])
    with pytest.raises(PathwayError, match="has no positions"):
        enrich(**job)


def test_null_p_values_are_uniform_and_track_permutation():
    population = Population(2500, 1000)
    population.write("ref", REFERENCE)
    population.write_genes()
    runs = [
        analyse(sumstats=save(population.statistics(STUDIED, population.trait())), bfile="ref")
        for _ in range(12)
    ]
    assert faults(np.concatenate([run.genes["P"] for run in runs])) == {}
    pathways = np.concatenate([run.pathways["P"] for run in runs])
    assert faults(pathways, may_be_conservative=True) == {}

    trait = population.trait(0.002)
    exact = analyse(bfile=population.write("study", STUDIED, trait), perms=5000)
    ours = analyse(sumstats=save(population.statistics(STUDIED, trait)), bfile="ref", perms=5000)
    assert min(agreement(ours.genes, exact.genes), agreement(ours.pathways, exact.pathways)) > 0.98


def test_a_small_reference_keeps_the_tails_of_one_snp(population, table):
    population.write("ref", slice(50))
    table.loc[:2, "P"] = 1e-2, 1e-3, 1e-4
    mapping = Genes(
        mapping=write_rows("map", [("SNP", "GENE"), *((f"rs{n}", n) for n in (1, 2, 3))])
    )
    study = Study(sumstats=save(table), bfile="ref")
    genes = artp(study=study, genes=mapping, replicates=Replicates(perms=1_000_000)).genes
    assert (abs(genes["P"] - genes["BEST_P"]) < 4 * genes["P_SE"]).all()


def read(path):
    return pd.concat(Sumstats(path).pieces(), ignore_index=True)


ROWS = st.lists(
    st.tuples(
        st.from_regex(r"rs[0-9]{1,8}", fullmatch=True),
        st.integers(1, 23),
        st.integers(1, 2 * 10**8),
        st.floats(1e-299, 1),
    ),
    min_size=1,
    max_size=20,
)


@shares_folder
@given(ROWS, st.sampled_from(["\t", " ", "  ", ",", ";"]))
def test_written_rows_read_back(rows, delimiter):
    found = read(write_rows("f", [("SNP", "CHR", "BP", "P"), *rows], delimiter))
    assert found[["SNP", "CHR", "BP"]].to_numpy().tolist() == [list(row[:3]) for row in rows]
    np.testing.assert_allclose(np.exp(-found["LOGP"]), [row[3] for row in rows], rtol=1e-12)


@shares_folder
@given(st.data())
def test_a_damaged_file_reads_or_is_refused(data):
    text = "SNP CHR BP A1 A2 TEST OR SE P\n" + "rs1 1 500 A C ADD 1.1 0.2 0.03\n" * 3
    Path("f").write_bytes(data.draw(damaged(text)))
    with suppress(PathwayError):
        assert (read("f")["LOGP"].dropna() >= 0).all()


def test_an_absurd_z_leads_the_enrichment_test_and_breaks_nothing():
    population = Population(100, 40)
    population.write_genes()
    table = population.statistics(slice(None), population.trait()).drop(columns="P")
    table.loc[3, "SE"] = 1e-22
    found = enrich(
        study=Study(sumstats=save(table), bfile=population.write("panel", slice(None))),
        genes=Genes(genes="genes", window=0),
        replicates=Replicates(perms=99),
        sets=Sets(sets="gmt", min_genes=1),
    )
    assert found.set_index("PATHWAY")["LEADING_GENES"]["S0"].startswith("G0")
    assert read_table("pathway.assoc.tsv")["Z"].abs().max() == 10_000
