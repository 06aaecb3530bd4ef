"""Arguments that several commands share."""

from pathlib import Path

import click

INPUT = click.Path(path_type=Path)  # a missing file gets our own one-line message, not the usage
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

target = click.option("--target", required=True, metavar="COLUMN", help="The true label or value.")
pos_label = click.option("--pos-label", metavar="LABEL", help="The positive class, unless it is 1 or true.")
allow_pickle = click.option(
    "--allow-pickle", is_flag=True, help="Load pickle and joblib model files, which can run any code."
)
jobs = click.option("--jobs", "n_jobs", type=int, help="Cores to use, or -1 for all. It changes no number.")
progress = click.option(
    "--progress/--no-progress", default=None, help="Show a progress bar. By default, only on a terminal."
)
