"""The page in a real browser."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from pathwaycli import Genes, Replicates, Sets, Study, artp, assoc, enrich, report

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")


@pytest.fixture
def tab():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page()
        browser.close()


def cells(table, label):
    """Those under the first heading with this label."""
    place = table.locator("thead button").all_text_contents().index(label) + 1
    return table.locator(f"tbody td:nth-child({place})").all_text_contents()


def click(table, label):
    table.locator(f'button:text-is("{label}")').click()


def test_the_page_works_offline(cohort, tab):
    stats = assoc(Study(bfile="c", pheno="c.pheno", pheno_name="CC"))[["SNP", "A1", "A2", "P"]]
    tiny = {5: "2e-400", 300: "9e-500", 600: "1e-400"}
    stats.assign(P=[tiny.get(row, p) for row, p in stats["P"].items()]).to_csv(
        "stats.tsv", sep="\t", index=False
    )
    Path("c.gmt").write_text(Path("c.gmt").read_text().replace("PLANTED", "<b>x</b>"))
    results = artp(
        study=Study(sumstats="stats.tsv", bfile="c", geno=0.1),
        genes=Genes(genes="c.genes", window=0),
        replicates=Replicates(perms=2000),
        sets=Sets(sets="c.gmt"),
    )
    enrich(sets=Sets(sets="c.gmt", min_genes=3))
    address, complaints, requests = report(top=12).absolute().as_uri(), [], []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(address)
    genes, sets = tab.locator("#genes"), tab.locator("#pathways")

    assert cells(genes, "Gene") == results.genes["GENE"][:15].tolist()
    click(genes, "Next")
    assert cells(genes, "Gene") == results.genes["GENE"][15:30].tolist()
    click(genes, "Its P")
    assert list(map(Decimal, cells(genes, "Its P")[:3])) == sorted(map(Decimal, tiny.values()))
    click(genes, "Gene")
    assert cells(genes, "Gene") == [f"GENE{number}" for number in range(1, 16)]
    click(genes, "Gene")
    assert cells(genes, "Gene")[:2] == ["GENE88", "GENE87"]
    genes.get_by_role("searchbox").fill("gene7")
    assert cells(genes, "Gene") == [f"GENE{number}" for number in [*range(79, 69, -1), 7]]
    genes.get_by_role("searchbox").fill("")
    genes.get_by_role("checkbox").check()
    strong = results.genes["GENE"][results.genes["Q"] < 0.05]
    assert sorted(cells(genes, "Gene")) == sorted(strong) != []

    click(sets, "NES")
    scores = list(map(float, cells(sets, "NES")))
    assert scores == sorted(scores)
    assert scores[0] < 0 < scores[-1]
    sets.get_by_role("searchbox").fill("<b>")
    assert cells(sets, "Pathway") == ["<b>x</b>"]
    assert tab.locator("h3", has_text="<b>x</b>").count() == 1
    assert tab.locator("td b, h3 b").count() == 0

    assert tab.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 15
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
