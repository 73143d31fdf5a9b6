"""The entry point: runs a command, and turns each error into one line and an exit status."""

import argparse
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

lazy import shtab

from astvec.errors import AstvecError
from astvec.parallel.pool import configure_dedicated_process
from astvec.utils.messages import escape_control_characters, logger
from astvec.version import __version__

# The modules of this package that register commands, in the order of `--help`.
_COMMAND_MODULES = (
    *("review", "clones", "search", "dedup", "embed"),
    *("train", "classify", "evaluate", "inspect", "serve"),
)
# With a warm cache, imports are half of the run time of these commands.
_SHORT_COMMANDS = {"review", "clones", "search"}


class _ArgumentParser(argparse.ArgumentParser):
    """Raises `AstvecError` for bad usage, instead of printing the usage and exiting."""

    def error(self, message: str) -> NoReturn:
        raise AstvecError(f"{message} (see {self.prog} --help)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Accept options between positional arguments, except in a parser that has subparsers."""
        if self._subparsers:
            return super().parse_known_args(args, namespace)
        return self.parse_known_intermixed_args(args, namespace)


class _PrintCompletionAction(argparse.Action):
    """Prints the completion script of a shell and exits."""

    def __call__(self, parser: argparse.ArgumentParser, _: Any, shell: Any, __: Any = None) -> None:
        print(shtab.complete(parser, shell))
        parser.exit()


class _EscapingFormatter(logging.Formatter):
    """Escapes the control characters that paths and names bring into log messages."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(record.getMessage())


class _ClosedStdout(io.TextIOBase):
    """Replaces a closed standard output, so that only commands that write to it fail."""

    def write(self, text: str) -> int:
        raise AstvecError("cannot write the result: standard output is closed")


def build_parser(command: str | None = None) -> argparse.ArgumentParser:
    """Return the parser of all commands, or of `command` alone if it has a module of its own."""
    parser = _ArgumentParser(
        prog="astvec",
        description="Find clones, search, classify and embed source code, offline.",
        epilog="Exit status: 0 for success, 1 for a failed gate, 2 for bad usage or input.",
    )
    parser.add_argument("--version", action="version", version=f"astvec {__version__}")
    parser.add_argument(
        "--completion",
        choices=("bash", "zsh", "tcsh"),
        action=_PrintCompletionAction,
        help="print the completion script of this shell and exit",
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in [command] if command in _COMMAND_MODULES else _COMMAND_MODULES:
        import_module(f"{__package__}.{name}").register_command(subparsers)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments` (by default `sys.argv`), and return its exit status."""
    # Python sets a stream to None if it was closed before startup.
    sys.stdout, sys.stderr = sys.stdout or _ClosedStdout(), sys.stderr or io.StringIO()
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_EscapingFormatter())
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = build_parser(next(iter(arguments), None)).parse_args(arguments)
        exit_status = options.run_command(options)
        sys.stdout.flush()
        return int(exit_status or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 141  # 128 + SIGPIPE
    except KeyboardInterrupt:
        logger.error("astvec: interrupted")
        return 130  # 128 + SIGINT
    except AstvecError as error:
        logger.error("astvec: %s", error)
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        logger.error("astvec: %s%s", prefix, error.strerror or error)
    except MemoryError:
        logger.error("astvec: out of memory")
    return 2


def run_script() -> NoReturn:
    """Run `main` as the installed `astvec` executable, which cleans up on SIGTERM as on SIGINT."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    configure_dedicated_process()
    if not _SHORT_COMMANDS.isdisjoint(sys.argv[1:2]):
        _enable_lazy_imports()
    exit_status = main()
    if "torch" not in sys.modules:  # its extensions report leaks unless all objects are collected
        gc.freeze()  # skips the garbage collection at exit
    sys.exit(exit_status)


def _enable_lazy_imports() -> None:
    """Make only astvec's imports lazy, because other packages may rely on import side effects."""
    sys.set_lazy_imports_filter(lambda importer, *_: str(importer).partition(".")[0] == "astvec")
    sys.set_lazy_imports("all")
