"""The registry of recursive units, keyed by the names in `--tree-unit` and in saved models.

The equations use their papers' symbols, and `d` is the model dimension.
"""

from astvec.network.units.base import Unit
from astvec.network.units.gated import GGNN, GRU
from astvec.network.units.grvu import GRVU
from astvec.network.units.recursive import ASTNN, NONE, PLAIN
from astvec.network.units.transformer import TRANSFORMER
from astvec.network.units.treelstm import TREELSTM

UNITS: dict[str, Unit] = {
    "grvu": GRVU,
    "astnn": ASTNN,
    "plain": PLAIN,
    "none": NONE,
    "transformer": TRANSFORMER,
    "gru": GRU,
    "ggnn": GGNN,
    "treelstm": TREELSTM,
}
