"""The page as one file: its figures, styles, script and data are all inside it."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jinja2
from matplotlib.figure import Figure

from pathwaycli import __version__
from pathwaycli.methods.pvalues import FLOOR_HITS
from pathwaycli.page import ALPHA, details, overview, power, style, tables, words
from pathwaycli.page.drivers import TopPathway, shared_drivers, top_pathways
from pathwaycli.page.findings import ARTP, ENRICH, Findings


@dataclass(frozen=True)
class Page:
    html: str
    files: dict[str, bytes]  # The figures in the formats asked for, by file name.


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _figures(findings: Findings, top: list[TopPathway]) -> Iterator[tuple[str, Figure | None]]:
    yield "qq", overview.qq_plots(findings)
    if findings.genes is not None:
        yield "manhattan", overview.manhattan(findings.genes)
    level = (findings.artp or {}).get("test", {}).get("--level", "gene")
    for pathway in top:
        yield f"pathway-{pathway.number}", details.drivers(pathway, level)
    yield "sharing", details.sharing(top, shared_drivers(top))
    if findings.power is not None:
        yield "power", power.power_curves(findings.power)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pathwaycli.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters |= {"short": words.short, "counted": words.counted, "n": "{:,.0f}".format}
    return templates


def make_page(title: str, findings: Findings, count: int, formats: Sequence[str]) -> Page:
    """With `count` pathways in detail."""
    top, images, files = top_pathways(findings, count), {}, dict[str, bytes]()
    with style.styled():
        for name, figure in _figures(findings, top):
            if figure:
                # The page's form first: each save starts its layout from the one before.
                saved = {
                    form: style.as_bytes(figure, form) for form in dict.fromkeys(["svg", *formats])
                }
                images[name] = f"data:image/svg+xml;base64,{_base64(saved['svg'])}"
                files |= {f"{name}.{form}": saved[form] for form in formats}
    templates, methods = _templates(), words.methods(findings)
    script = templates.get_template("tables.js").render(ALPHA=ALPHA)
    html = templates.get_template("report.html").render(
        title=title,
        version=__version__,
        found=findings,
        top=top,
        images=images,
        methods=methods,
        references=words.references(methods),
        dropped=tables.dropped(findings),
        gene_table=findings.genes is not None and tables.gene_table(findings.genes),
        pathway_table=findings.tests and tables.pathway_table(findings),
        of_enrichment=findings.power is not None and power.is_of_enrichment(findings.power),
        verdict=words.verdict,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        ALPHA=ALPHA,
        FLOOR_HITS=FLOOR_HITS,
        ARTP=ARTP,
        ENRICH=ENRICH,
    )
    return Page(html, files)
