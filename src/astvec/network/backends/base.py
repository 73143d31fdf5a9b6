"""The backend interface: the operations needed beyond `+`, `*`, `@`, slicing and `reshape`."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from astvec.network.batching import Array, Level, PackedSequences
from astvec.network.token_layout import TokenLayout
from astvec.network.vocabulary import EmbeddingBags

type Weights = Mapping[str, Array]
type Shapes = dict[str, tuple[int, ...]]


class StateBuffer(Protocol):
    """The hidden state of every node of a forest, written level by level."""

    def write(self, nodes: slice, states: Array) -> None:
        """Store the states [nodes, dim] of a contiguous range of nodes."""

    def read(self, nodes: Array) -> Array:
        """Return the states [nodes, dim] of the nodes with the given indices."""


class Backend(Protocol):
    """Array operations. An argument named `scratch` may be overwritten, so pass a temporary."""

    def take(self, rows: Array, indices: Array) -> Array:
        """Return `rows[indices]`."""

    def split(self, array: Array, sizes: Sequence[int], axis: int = 0) -> Sequence[Array]:
        """Split `array` along `axis` into views of the given sizes."""

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        """Concatenate `arrays` along `axis`. A single array is returned without a copy."""

    def zeros(self, like: Array) -> Array:
        """Return zeros with the shape and dtype of `like`."""

    def allocate_states(self, node_count: int, like: Array) -> StateBuffer:
        """Return an uninitialized buffer of `node_count` rows shaped like the rows of `like`."""

    def embed(self, table: Array, bags: EmbeddingBags) -> Array:
        """Return the weighted sum of each bag's rows of `table`: [bags, dim]."""

    def dropout(self, array: Array) -> Array:
        """Apply dropout in training, and return `array` unchanged in inference."""

    def maximum(self, left: Array, right: Array) -> Array:
        """Return the elementwise maximum."""

    def affine(self, x: Array, matrix: Array, *addends: Array) -> Array:
        """Return `x @ matrix` plus one or more `addends`, for a weight that all levels share.

        A first addend with one axis must be a weight too.
        """

    def relu(self, scratch: Array) -> Array:
        """Return max(scratch, 0)."""

    def layer_norm(self, scratch: Array, gain: Array, bias: Array) -> Array:
        """Apply layer normalization along the last axis."""

    def scale_children(self, scratch: Array, gains: Array, level: Level) -> Array:
        """Multiply the k-th child of each node by `gains[k]`, if `gains` has such a row."""

    def sum_children(self, children: Array, level: Level) -> Array:
        """Sum over each node's children: [edges, dim] to [nodes, dim]."""

    def max_children(self, children: Array, level: Level) -> Array:
        """Take the maximum over each node's children: [edges, dim] to [nodes, dim]."""

    def sigmoid(self, scratch: Array, addend: Array = 0) -> Array:
        """Return sigmoid(scratch + addend)."""

    def tanh(self, scratch: Array, addend: Array = 0) -> Array:
        """Return tanh(scratch + addend)."""

    def interpolate(self, gate: Array, left: Array, right: Array) -> Array:
        """Return gate * left + (1 - gate) * right."""

    def attend(self, rows: Array, position_bias: Array, layout: TokenLayout) -> tuple[Array, Array]:
        """Apply scaled dot-product attention among each node's tokens.

        Each of `rows` is a token with its query, key and value: [parents + children, 4 * dim].
        Return the tokens and their outputs, both [tokens, dim] in the order of `layout`.
        """

    def max_tokens(self, tokens: Array, layout: TokenLayout) -> Array:
        """Take the maximum over each node's tokens: [tokens, dim] to [nodes, dim]."""

    def run_gru(
        self, inputs: Array, state: Array, batch_sizes: list[int], weights: Weights
    ) -> Array:
        """Run a GRU from `state` over packed `inputs`, and return each sequence's last state."""

    def gru_max_pool(self, statements: Array, packed: PackedSequences, weights: Weights) -> Array:
        """Run a bidirectional GRU and max-pool over time: [2, sorted sequences, hidden size]."""


def affine(x: Array, matrix: Array, *addends: Array) -> Array:
    """Return `x @ matrix` plus all `addends`."""
    result = x @ matrix
    # Adding in place saves a copy. Autograd allows it because it never saves a matmul's output.
    for addend in addends:
        result += addend
    return result


def is_zero(addend: Array) -> bool:
    """Return whether `addend` is the integer 0, which need not be added."""
    return isinstance(addend, int) and addend == 0
