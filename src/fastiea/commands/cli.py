"""The `fastiea` command."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from fastiea import __version__
from fastiea.algorithms import BUILT_IN


def _check(_: argparse.Namespace) -> int:
    from fastiea.commands.self_test import run_checks

    return 0 if run_checks() else 1


def _study(options: argparse.Namespace) -> int:
    from fastiea.commands.study import write_study

    settings = {name: getattr(options, name) for name in ("runs", "seed", "tune", "threads")}
    print(write_study(options.out, **settings))
    print(f"The tables, Figure 2 and this report are in {options.out}")
    return 0


def _capi(options: argparse.Namespace) -> int:
    from fastiea.capi import build_library

    print(shlex.join(build_library(options.out)))
    return 0


def _serve(options: argparse.Namespace) -> int:
    from fastiea.web.finder import serve_trademark_finder

    serve_trademark_finder(
        **{name: value for name, value in vars(options).items() if name != "run"}
    )
    return 0


def _warmup(_: argparse.Namespace) -> int:
    from fastiea.commands.warmup import warm_up

    print(f"The compiled kernels are in {warm_up()}")
    return 0


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fastiea")
    parser.add_argument("--version", action="version", version=f"fastiea {__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")

    check = commands.add_parser("check", help="cross-check every kernel on this machine")
    check.set_defaults(run=_check)

    warmup = commands.add_parser("warmup", help="compile every kernel ahead, into the cache")
    warmup.set_defaults(run=_warmup)

    study = commands.add_parser("study", help="reproduce the comparative study's tables and figure")
    study.add_argument("--out", type=Path, default="study", help="folder to write (default: study)")
    study.add_argument("--runs", type=_count, default=10_000, help="runs of each algorithm")
    study.add_argument("--seed", type=int, default=1)
    study.add_argument("--threads", type=_count, help="default: all cores")
    study.add_argument(
        "--tune",
        action="store_true",
        help="first search the paper's ranges of rates, on other seeds",
    )
    study.set_defaults(run=_study)

    capi = commands.add_parser("capi", help="build libfastiea for C, and print the compiler flags")
    capi.add_argument(
        "--out", type=Path, default="libfastiea", help="folder to write (default: libfastiea)"
    )
    capi.set_defaults(run=_capi)

    serve = commands.add_parser("serve", help="open the Trademark Finder in a browser")
    serve.add_argument("--word", help="the word to style; the page can change it")
    serve.add_argument("--algorithm", choices=BUILT_IN, help="default: PreferenceLearner")
    serve.add_argument(
        "--folder", type=Path, help="where searches are saved (default: fastiea-searches)"
    )
    serve.add_argument("--port", type=int, default=8765, help="0 takes any free one")
    serve.add_argument("--no-browser", dest="open_browser", action="store_false")
    serve.add_argument("--hide-algorithm", action="store_true")
    serve.add_argument("--shuffle", action="store_true", help="show each round in a random order")
    serve.add_argument("--rounds", type=_count, help="stop after so many rounds")
    serve.add_argument("--favourite", action="store_true", help="end by asking for a favourite")
    for name, does in {
        "dislikes": "disliking designs",
        "locks": "locking genes",
        "edits": "editing designs",
        "revisits": "bringing back earlier picks",
    }.items():
        serve.add_argument(
            f"--no-{name}", dest=name, action="store_false", help=f"switch off {does}"
        )
    serve.set_defaults(run=_serve)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = _parser().parse_args(argv)
    try:
        return options.run(options)
    except (ImportError, MemoryError, OSError, ValueError) as error:
        print(f"fastiea: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
