"""The networks that the GTE paper compares with: a GGNN and a Transformer without GTE.

Both read the forest of a GTE architecture, with the same label embeddings, and return one vector
of the same width per program.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from astvec.features.forest import Forest
from astvec.network.vocabulary import Vocabulary
from astvec.utils.arrays import Indices, compute_offsets, expand_row_indices, take_rows

PROPAGATION_STEP_COUNT = 4
LAYER_COUNT = 2  # GTE's unit has one layer, which all levels share
HEAD_COUNT = 4
MAX_TOKEN_COUNT = 512
BUCKET_SIZE = 16  # programs of similar length that are padded together


def expand_trees(forest: Forest) -> tuple[Indices, Indices, Indices]:
    """Return the forest node, the parent and the program of every tree node, in level order.

    A shared subtree is listed once per occurrence. The roots come first, and have no parent.
    """
    nodes, programs = [forest.statements], [expand_row_indices(forest.statement_offsets)]
    parents, level_start = [], 0
    while len(nodes[-1]):
        offsets, edges = take_rows(forest.child_offsets, nodes[-1])
        parent_positions = expand_row_indices(offsets)
        parents.append(level_start + parent_positions)
        level_start += len(nodes[-1])
        nodes.append(forest.children[edges])
        programs.append(programs[-1][parent_positions])
    return np.concatenate(nodes), np.concatenate(parents), np.concatenate(programs)


def list_tokens(forest: Forest) -> list[Indices]:
    """Return the labels of each program's leaves, from left to right."""
    nodes, offsets = forest.statements, forest.statement_offsets
    while (is_inner := forest.height[nodes] > 0).any():
        child_offsets, edges = take_rows(forest.child_offsets, nodes)
        counts = np.maximum(np.diff(child_offsets), 1)
        nodes = nodes.repeat(counts)
        nodes[is_inner.repeat(counts)] = forest.children[edges]
        offsets = compute_offsets(counts)[offsets]
    return np.split(forest.label[nodes], offsets[1:-1])


class PlainNetwork(nn.Module):
    """The label embeddings that both networks start from."""

    def __init__(self, vocabulary: Vocabulary, width: int, dropout: float) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = nn.EmbeddingBag(
            len(vocabulary), width, mode="sum", include_last_offset=True
        )
        nn.init.normal_(self.embedding.weight, std=0.15)
        self.dropout = nn.Dropout(dropout)

    def to_tensor(self, array: np.ndarray) -> Tensor:
        """Return `array` on the network's device."""
        return torch.as_tensor(array, device=self.embedding.weight.device)

    def embed_labels(self, forest: Forest) -> Tensor:
        """Return [labels, width]."""
        bags = self.vocabulary.build_bags(forest.labels)
        tensors = map(self.to_tensor, (bags.rows, bags.offsets, bags.weights))
        return self.dropout(self.embedding(*tensors))


class PlainGgnn(PlainNetwork):
    """A gated graph neural network (Li et al. 2016) on the syntax tree, with gated sum pooling.

    In each step, every node receives messages from its children and from its parent.
    """

    def __init__(self, vocabulary: Vocabulary, width: int, dropout: float) -> None:
        super().__init__(vocabulary, width, dropout)
        # `create_optimizers` selects Muon's matrices by the prefixes of their names.
        self.layers = nn.ModuleDict(
            {
                "unit/messages": nn.Linear(2 * width, width),
                "unit/cell": nn.GRUCell(width, width),
                "readout/gates": nn.Linear(width, 2 * width),
            }
        )
        self.state_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, forest: Forest) -> Tensor:
        """Return [programs, width]."""
        nodes, parents, programs = expand_trees(forest)
        parents, root_count = self.to_tensor(parents), len(forest.statements)
        states = self.embed_labels(forest).index_select(0, self.to_tensor(forest.label[nodes]))
        for _ in range(PROPAGATION_STEP_COUNT):
            from_children = torch.zeros_like(states).index_add(0, parents, states[root_count:])
            from_parent = functional.pad(states.index_select(0, parents), (0, 0, root_count, 0))
            messages = self.layers["unit/messages"](torch.cat([from_children, from_parent], 1))
            states = self.state_norm(self.layers["unit/cell"](messages, states))
        gated = functional.glu(self.layers["readout/gates"](states))
        sums = gated.new_zeros(len(forest), gated.shape[1])
        return self.dropout(self.output_norm(sums.index_add(0, self.to_tensor(programs), gated)))


class FlatTransformer(PlainNetwork):
    """A Transformer encoder on the tree's leaves, with learned positions and max pooling."""

    def __init__(self, vocabulary: Vocabulary, width: int, dropout: float) -> None:
        super().__init__(vocabulary, width, dropout)
        self.positions = nn.Parameter(torch.randn(MAX_TOKEN_COUNT, width) * 0.02)
        self.input_norm = nn.LayerNorm(width)
        self.layers = nn.ModuleDict(
            {
                f"unit/{index}": nn.TransformerEncoderLayer(
                    width, HEAD_COUNT, 2 * width, dropout=0, batch_first=True
                )
                for index in range(LAYER_COUNT)
            }
        )

    def forward(self, forest: Forest) -> Tensor:
        """Return [programs, width]."""
        embeddings = self.embed_labels(forest)
        tokens = [torch.from_numpy(labels[:MAX_TOKEN_COUNT]) for labels in list_tokens(forest)]
        order = np.argsort(list(map(len, tokens)))
        vectors = []
        for bucket in np.split(order, range(BUCKET_SIZE, len(order), BUCKET_SIZE)):
            labels = nn.utils.rnn.pad_sequence([tokens[index] for index in bucket], True, -1)
            labels = labels.to(embeddings.device)
            is_padding = labels < 0
            states = functional.embedding(labels.relu(), embeddings)
            states = self.input_norm(states + self.positions[: labels.shape[1]])
            for layer in self.layers.values():
                states = layer(states, src_key_padding_mask=is_padding)
            vectors.append(states.masked_fill(is_padding[..., None], -torch.inf).amax(1))
        return self.dropout(torch.cat(vectors)[self.to_tensor(np.argsort(order))])
