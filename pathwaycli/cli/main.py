"""The `pathway` program: its commands, and how it ends."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from pathwaycli import PathwayError, UsageError, __version__
from pathwaycli.cli.artp import artp
from pathwaycli.cli.assoc import assoc
from pathwaycli.cli.enrich import enrich
from pathwaycli.cli.export import export
from pathwaycli.cli.permute import permute
from pathwaycli.cli.report import report
from pathwaycli.cli.simulate import simulate
from pathwaycli.machine import restrain_libraries
from pathwaycli.stopping import undo_all

_STOPS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class _Stages(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # Not a failure. Python flushes once more at exit, and must not meet the pipe again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=_Stages,
    commands=[assoc, permute, artp, enrich, simulate, export, report],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="pathway %(version)s")
def pathway() -> None:
    """Exact permutation tests of genes and pathways for GWAS.

    \b
    Example, with all stages in one call:
      pathway artp --bfile study --genes genes.txt --sets reactome.gmt --out run
    """


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)


def _stop(number: int, frame: object) -> NoReturn:
    for other in _STOPS:
        signal.signal(other, signal.SIG_IGN)
    undo_all()
    line = (
        f"Error: Stopped by {signal.Signals(number).name}. "
        "The same command carries on from the finished work.\n"
    )
    with suppress(OSError):  # Not through sys.stderr, which may be in mid-write.
        os.write(2, b"\n" * os.isatty(2) + line.encode())
    os._exit(128 + number)


def main() -> None:
    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        restrain_libraries()
        pathway(prog_name="pathway", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        _fail(error.format_message(), 2)
    except PathwayError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _fail(f"{error.filename or 'Output'}: {error.strerror or error}.", 1)
    except MemoryError:
        _fail("Out of memory. Lower --memory or --threads.", 1)
