"""The tokens of a level as sequences for attention: each node's label, then its children."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from astvec.network.batching import Array, Level
from astvec.utils.arrays import Indices

MAX_RELATIVE_POSITION = 4  # more distant tokens share one position bias
# In tokens per level. It bounds the memory for padding to 128 MiB per array at width 128. A level
# of a training batch has less, so it is one call.
_MAX_PADDING = 1 << 16


@dataclass(frozen=True)
class TokenLayout:
    """The order of a level's tokens. The inputs of the level are the rows [parents; children].

    Without padding, the tokens are consecutive blocks [nodes, length], one per arity. With padding,
    they are one block in time-major order, [length, nodes], in which heads need no transposition.
    """

    shapes: list[tuple[int, int]]  # (node count, length) of each block, longest first
    token_rows: Array  # [tokens] the input row of each token; any row for padding
    relative_positions: Array  # [max length ** 2] row of the bias table for each query and key
    # The remaining fields are None without padding.
    row_tokens: Array = None  # [rows] the token of each input row
    padding_mask: Array = None  # [nodes, length] -inf for padding, and otherwise 0


def lay_out_tokens(level: Level, is_padded: bool) -> list[Level]:
    """Return `level` with a `TokenLayout`, as several levels if it needs too much padding."""
    if not is_padded:
        return [replace(level, layout=_lay_out_blocks(level))]
    return [replace(part, layout=_lay_out_padded(part)) for part in _split_by_padding(level)]


def _lay_out_blocks(level: Level) -> TokenLayout:
    offsets = level.compute_child_offsets()
    token_rows = np.insert(np.arange(offsets[-1]) + level.size, offsets[:-1], np.arange(level.size))
    shapes = [(node_count, arity + 1) for node_count, arity in level.buckets]
    return TokenLayout(shapes, token_rows, _compute_relative_positions(shapes[0][1]))


def _lay_out_padded(level: Level) -> TokenLayout:
    length = level.buckets[0][1] + 1
    child_tokens = (level.positions + 1) * level.size + level.parents
    row_tokens = np.concatenate([np.arange(level.size), child_tokens])
    token_rows = np.zeros(length * level.size, np.intp)
    token_rows[row_tokens] = np.arange(len(row_tokens))
    padding_mask = np.full((level.size, length), -np.inf, np.float32)
    padding_mask[:, 0] = padding_mask[level.parents, level.positions + 1] = 0
    relative_positions = _compute_relative_positions(length)
    return TokenLayout(
        [(level.size, length)], token_rows, relative_positions, row_tokens, padding_mask
    )


def _split_by_padding(level: Level) -> Iterator[Level]:
    """Yield runs of the buckets of `level` that each need at most `_MAX_PADDING` tokens."""
    node_counts, arities = np.array(level.buckets).T
    bucket_start = node_start = edge_start = 0
    while bucket_start < len(arities):
        paddings = np.cumsum((node_counts * (arities[bucket_start] - arities))[bucket_start:])
        buckets = slice(bucket_start, bucket_start + int((paddings <= _MAX_PADDING).sum()))
        node_stop = node_start + int(node_counts[buckets].sum())
        edges = slice(edge_start, edge_start + int(node_counts[buckets] @ arities[buckets]))
        yield Level(
            nodes=slice(level.nodes.start + node_start, level.nodes.start + node_stop),
            buckets=level.buckets[buckets],
            children=level.children[edges],
            parents=level.parents[edges] - node_start,
            positions=level.positions[edges],
        )
        bucket_start, node_start, edge_start = buckets.stop, node_stop, edges.stop


@cache
def _compute_relative_positions(length: int) -> Indices:
    distances = np.arange(length) - np.arange(length)[:, None]
    clipped = np.clip(distances, -MAX_RELATIVE_POSITION, MAX_RELATIVE_POSITION)
    return clipped.ravel() + MAX_RELATIVE_POSITION


def view_bias_table(position_bias: Array) -> Array:
    """View the flat `position_bias` as [heads, relative positions]."""
    return position_bias.reshape(2 * MAX_RELATIVE_POSITION + 1, -1).T
