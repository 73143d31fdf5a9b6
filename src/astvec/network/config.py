"""A network's hyperparameters, and the named architectures.

The command line imports this module at startup, so it must not import NumPy.
"""

from dataclasses import dataclass

from astvec.features import Tokenizer
from astvec.syntax import Granularity


@dataclass(frozen=True)
class Architecture:
    """The hyperparameters that determine a network's inputs and the shapes of its weights.

    The fields are spelled like the options of `astvec train` and the keys in `model.json`.
    """

    subtrees: Granularity = "statement"  # how a program is split into a sequence of subtrees
    unit: str = "grvu"  # a key of `UNITS`
    readout: str = "gru"  # a key of `READOUTS`
    width: int = 128  # dimension of embeddings and node states
    memory: int = 128  # hidden size of each direction of a recurrent readout
    projection: int = 0  # output dimension of a final linear layer; 0 for none
    hide_names: bool = False  # mask the names of parameters, locals and functions
    hide_types: bool = False  # drop the optional type annotations of Python and TypeScript
    words: int = 0  # dimension of the text encoder (names, literals, comments); 0 for none
    words_share: float = 0.6  # the text encoder's weight in a cosine similarity
    tokenizer: Tokenizer = "stems"  # selects the text encoder
    operand_order: bool = False  # distinguish `a - b` from `b - a`

    @property
    def pooled_dim(self) -> int:
        """The dimension of the readout's output."""
        return self.width if self.readout == "max" else 2 * self.memory

    @property
    def tree_dim(self) -> int:
        """The dimension of the tree encoder's output, which starts a program's vector."""
        return self.projection or self.pooled_dim

    @property
    def vector_dim(self) -> int:
        """The dimension of a program's vector."""
        return self.tree_dim + self.words


ARCHITECTURES = {
    "xastnn": Architecture(),
    "astnn": Architecture(unit="astnn", memory=100),
    **{
        f"gte-{unit}": Architecture(subtrees="program", unit=unit, readout="max")
        for unit in ("transformer", "gru", "ggnn", "treelstm")
    },
}
