import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from tests.cohort import write_cohort

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


ROOT = Path(__file__).parents[1]


def read_table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, float_precision="round_trip")


def snapshot(folder):
    """The bytes of every file but the logs."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".log")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def pathway(line, **more):
    command = [sys.executable, "-m", "pathwaycli", *line.split()]
    return subprocess.run(command, capture_output=True, text=True, **more)


@pytest.fixture(scope="session")
def small_cohort(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("cohort") / "c"
    return write_cohort(prefix, 203, 900, genes=88, sets=12, missing=0.01, planted=0.3).parent


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _rounds_only_when_asked(monkeypatch):
    """A million replicates for every planted gene would make the tests slow."""
    monkeypatch.setattr("pathwaycli.stages.rounds.DEFAULT_MAX_PERMS", 1)


@pytest.fixture
def cohort(small_cohort, tmp_path):
    """c.bed, c.pheno, c.covar, c.genes, c.gmt and the rest, in the working folder."""
    shutil.copytree(small_cohort, tmp_path, dirs_exist_ok=True)
