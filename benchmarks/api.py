"""A command line's work, done through the Python API: without its log and its set-up.

python -m benchmarks.api COMMAND [OPTION ...]
"""

import inspect
import sys

import pathwaycli
from pathwaycli.cli.main import pathway
from pathwaycli.cli.options import GROUPS, given


def call(command, *words):
    values = pathway.commands[command].make_context(command, list(words)).params
    stage = getattr(pathwaycli, command)
    test = pathwaycli.EnrichmentTest if command == "enrich" else pathwaycli.PathwayTest
    groups = GROUPS | {"simulation": pathwaycli.Simulation, "test": test, "run": pathwaycli.Run}
    names = inspect.signature(stage).parameters.keys() & groups.keys()
    stage(**{name: given(groups[name], values) for name in names})


if __name__ == "__main__" and sys.argv[1] in pathway.commands:
    call(*sys.argv[1:])
