"""The `fastiea` command."""

import argparse
from collections.abc import Sequence

from fastiea import __version__


def _check(_: argparse.Namespace) -> int:
    from fastiea.check import run_checks

    return 0 if run_checks() else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fastiea")
    parser.add_argument("--version", action="version", version=f"fastiea {__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")
    check = commands.add_parser("check", help="cross-check every kernel on this machine")
    check.set_defaults(run=_check)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = _parser().parse_args(argv)
    return options.run(options)
