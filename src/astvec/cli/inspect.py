"""`astvec inspect`: prints the network's input for a file."""

from dataclasses import replace

from astvec.cli.options import Options, Subparsers, add_command, add_language_option
from astvec.cli.output import print_lines
lazy from astvec.features.statements import PreprocessingConfig
lazy from astvec.model import load
lazy from astvec.tasks.inspect import inspect_file


def register_command(subparsers: Subparsers) -> None:
    """Add the `inspect` command and its options."""
    parser = add_command(
        subparsers,
        "inspect",
        run_inspect,
        summary="show the statement subtrees that the network receives",
        examples=["astvec inspect main.c", "astvec inspect shapes.py --unit function --hide-names"],
    )
    parser.add_argument("file", metavar="FILE", help="the source file to inspect")
    parser.add_argument(
        "--unit",
        choices=("function", "file"),
        default="file",
        help="show each function separately, or the whole file (default: file)",
    )
    parser.add_argument(
        "--model", metavar="DIR", help="apply the preprocessing settings of this model"
    )
    parser.add_argument(
        "--hide-names",
        action="store_true",
        help="show the names of parameters, locals and defined functions as <name>",
    )
    add_language_option(parser)


def run_inspect(options: Options) -> None:
    """Print the statement subtrees of the file."""
    config = (
        load(options.model).saved.encoder.preprocessing if options.model else PreprocessingConfig()
    )
    config = replace(config, hide_names=config.hide_names or options.hide_names)
    print_lines(inspect_file(options.file, options.language, config, options.unit))
