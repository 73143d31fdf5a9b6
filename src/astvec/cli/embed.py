"""`astvec embed`: writes embedding vectors to Parquet."""

from astvec.cli.options import (
    Options,
    Subparsers,
    add_command,
    add_model_options,
    add_table_options,
    get_table_options,
    load_model,
)
from astvec.utils.files import parse_path
from astvec.utils.messages import format_count, logger
lazy from astvec.datasets.inputs import open_inputs
lazy from astvec.datasets.shards import check_outside_shards
lazy from astvec.model import load
lazy from astvec.tasks.embed import embed_inputs
lazy from astvec.tasks.embed_cluster import embed_on_cluster


def register_command(subparsers: Subparsers) -> None:
    """Add the `embed` command and its options."""
    parser = add_command(
        subparsers,
        "embed",
        run_embed,
        summary="write a vector for each function, file or table row to Parquet",
        examples=[
            "astvec embed src -o functions.parquet",
            "astvec embed programs.csv --language java --model my-model -o vectors.parquet",
        ],
    )
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="the files, directories or tables to embed; a table may be a URL",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT.parquet",
        help="write the vectors to this Parquet file",
    )
    parser.add_argument(
        "--unit",
        choices=("function", "file"),
        help="the code that one vector represents"
        " (default: a function of a file, a whole row of a table)",
    )
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the Dask cluster with this scheduler address; OUT is then a directory",
    )
    add_table_options(parser)
    add_model_options(parser)


def run_embed(options: Options) -> None:
    """Embed the inputs, on this machine or on a Dask cluster."""
    table_options, output = get_table_options(options), parse_path(options.output)
    if options.scheduler:
        check_outside_shards(output, options.inputs)
        model = load(options.model)  # `--device` applies to the workers, not to this machine
        vector_count = embed_on_cluster(
            model.saved,
            open_inputs(options.inputs, table_options, model.default_language),
            directory=output,
            unit=options.unit,
            address=options.scheduler,
            device=options.device,
        )
    else:
        vector_count = embed_inputs(
            load_model(options), options.inputs, output, options.unit, table_options
        )
    logger.info("wrote %s to %s", format_count(vector_count, "vector"), options.output)
