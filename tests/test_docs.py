"""The manual's examples run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT, read_table

PAGES = [
    "tutorial",
    "tutorial-sumstats",
    "commands",
    "enrichment",
    "simulation",
    "report",
    "clusters",
]


@pytest.fixture(autouse=True)
def _example_data():
    Path("example_data").symlink_to(ROOT / "example_data")


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return "".join(found)


def test_commands():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(blocks(f"{page}.md", "sh") for page in PAGES)
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], check=True, env=os.environ | {"PATH": path}
    )
    assert Path("once.pathways.tsv").read_text() == Path("staged.pathways.tsv").read_text()
    assert read_table("once.pathways.tsv")["PATHWAY"][0] == "PLANTED"


def test_api():
    exec(blocks("api.md", "python"), {})
    assert read_table("results/api.pathways.tsv")["AT_FLOOR"][0] == 1
