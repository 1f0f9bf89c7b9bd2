"""The `lyaviz` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import codecs
import gc
import io
import sys
import unicodedata
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from lyaviz import __version__

COMMANDS = {
    "explore": "serve the explorer, the other dashboards and the lessons",
    "reconstruct": "recover τ with error bands from quasar spectra",
    "map": "make a 3D map of the gas between many sightlines",
    "simulate": "write mock sightlines to a file",
    "train": "train a network on mocks or on your own sightlines",
    "evaluate": "print Deep Forest's Tables 1–3 beside our values",
    "unfold": "recover a distribution with IBU, RUN or DSEA",
}

_SIGNS = {"−": "-", "–": "-", "≈": "~", "±": "+-", "Å": "A", "…": "...", "≥": ">=", "≤": "<="}


def _spelled(error: Any) -> tuple[str, int]:
    """τ as "tau", for an output that cannot hold it, such as a redirected one on Windows."""
    letter = error.object[error.start]
    name = unicodedata.name(letter, "")
    greek = name.startswith("GREEK") and name.split()[-1].lower()
    return greek or _SIGNS.get(letter, "?"), error.start + 1


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    gc.set_threshold(50_000)  # Collecting more often only slows the imports.
    codecs.register_error("lyaviz-spelled", _spelled)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="lyaviz-spelled")
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="lyaviz", description="Recover the Lyman-α forest's optical depth from quasar flux."
    )
    parser.add_argument("--version", action="version", version=f"lyaviz {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # Only the chosen command pays for its imports.
            module = import_module(f"lyaviz.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        return args.run(args) or 0
    except (ValueError, OSError, MemoryError) as error:
        print("lyaviz:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("lyaviz: interrupted", file=sys.stderr)
        return 130
