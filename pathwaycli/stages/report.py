"""One page on whichever stages have run."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from pathwaycli.options import Run, in_range, require
from pathwaycli.page import DEFAULT_TOP, FIGURE_FORMATS, MOST_TOP
from pathwaycli.page.html import make_page
from pathwaycli.stages.findings import gather
from pathwaycli.stages.job import start_job

log = logging.getLogger(__name__)


def report(*, top: int = DEFAULT_TOP, figures: Sequence[str] = (), run: Run | None = None) -> Path:
    """Write OUT.html, with the `top` pathways in detail, and return its path.

    Each of `figures`, among png, svg and pdf, also saves the figures in OUT.figures/.
    """
    figures = [figures] if isinstance(figures, str) else figures
    for form in figures:
        require(form in FIGURE_FORMATS, f"--figures takes png, svg or pdf, not {form!r}.")
    in_range("--top", top, 0, MOST_TOP)
    with start_job(run) as job:
        findings, folder = gather(job), Path(job.run.path("figures"))
        page = make_page(os.path.basename(job.run.out), findings, top, figures)
        with job.output("html") as file:
            file.write(page.html)
        for name, data in page.files.items():
            with job.output(f"figures/{name}", "wb") as file:
                file.write(data)
        if page.files:
            for earlier in folder.glob("*"):
                if earlier.suffix[1:] in figures:
                    job.outdate(f"figures/{earlier.name}")
            log.info(f"Output: {folder} ({len(page.files):,} files).")
        log.info(f"Output: {job.run.path('html')}.")
    return Path(job.run.path("html"))
