"""PLINK's habits on top of click: lists after one option, and help in sections."""

import re
from itertools import groupby
from typing import Any

import click

from pathwaycli.options import STDIN

_MAX_CUTS = 1000


class Option(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read `--chr 1 2` as `--chr 1 --chr 2`, and refuse to let a repeat override a value."""
        if ctx.resilient_parsing:  # The shell is completing a line.
            return super().parse_args(ctx, args)
        options = {name: option for option in self.params for name in option.opts}
        spelled: list[str] = []
        seen = set[str]()
        listing = None
        for word in args:
            name = word.partition("=")[0]
            if not word.strip() or (word == f"{name}=" and name in options):
                after = name or (spelled or ["the command"])[-1]
                raise click.UsageError(
                    f"An empty value follows {after}. Is a shell variable unset?"
                )
            if word.startswith("--"):
                listing = name if name in options and options[name].multiple else None
                if name in seen and not listing:
                    raise click.UsageError(f"{name} is given twice. Keep one.")
                seen.add(name)
            elif listing and spelled[-1] != listing and (word == STDIN or word[0] != "-"):
                spelled.append(listing)
            spelled.append(word)
        if sum(word == STDIN or word.endswith(f"={STDIN}") for word in args) > 1:
            raise click.UsageError("Only one input can be standard input. Use <(...) for the rest.")
        return super().parse_args(ctx, spelled)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, options in groupby(
            self.get_params(ctx), lambda o: getattr(o, "section", "Run")
        ):
            with formatter.section(section):
                formatter.write_dl([row for o in options if (row := o.get_help_record(ctx))])


def split_names(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def split_numbers(
    kind: type, ctx: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[float]:
    terms = split_names(ctx, option, values)
    if any(re.fullmatch(r"0\d+", term) for term in terms[1:]):
        raise click.BadParameter("commas separate values, so write 2000, not 2,000.")
    return [click.types.convert_type(kind)(term, option, ctx) for term in terms]


def split_cuts(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[int]:
    cuts: list[int] = []
    for term in " ".join(values).replace(",", " ").split():
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", term)
        span = match and range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if not span or len(cuts) + len(span) > _MAX_CUTS:
            raise click.BadParameter(
                f"{term!r}. Give up to {_MAX_CUTS:,} cuts, as in 1,2,5 or 1-12 or 5-50:5."
            )
        cuts += span
    return cuts
