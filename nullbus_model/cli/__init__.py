"""The `nullbus` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import errno
import sys

import typer

from nullbus_model.cli.export import export
from nullbus_model.cli.gui import gui
from nullbus_model.cli.import_masks import import_masks
from nullbus_model.cli.info import info
from nullbus_model.cli.measure import measure
from nullbus_model.cli.relink import relink
from nullbus_model.cli.segment import segment
from nullbus_model.cli.terminal import warn
from nullbus_model.errors import NullbusError

app = typer.Typer(
    help="Outline and measure lesions in breast ultrasound. For research, not diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (gui, segment, measure, export, import_masks, relink, info):
    app.command(command.__name__.removesuffix("_masks"))(command)


def main() -> None:
    try:
        app(prog_name="nullbus")
    except NullbusError as error:
        warn(str(error))
        sys.exit(1)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            warn(f"{error.filename or 'The output'} cannot be written: {error.strerror}. Make room for it.")
        elif error.filename is None:
            raise
        else:
            warn(f"{error.filename} cannot be used: {error.strerror}. Check the path and your permissions.")
        sys.exit(1)
