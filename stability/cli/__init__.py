"""The command line. Each command imports what it needs as it runs, so that help starts at once."""

import click

from stability import __version__
from stability.cli.audits import init, render, run
from stability.cli.demo import demo
from stability.cli.evaluate import evaluate
from stability.cli.exits import GuardedGroup
from stability.cli.startup import collect_garbage_seldom


@click.group(
    cls=GuardedGroup,
    commands=[demo, evaluate, init, run, render],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 passed, 1 a gate failed, 2 bad input, 3 a gate is inconclusive, 4 internal error.",
)
@click.version_option(__version__, prog_name="stability")
def main() -> None:
    """Find how bad a fitted model can get when the data shifts."""
    collect_garbage_seldom()
