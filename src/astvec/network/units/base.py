"""The interface of a recursive unit, and the projections that units share."""

from collections.abc import Callable
from dataclasses import dataclass

from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array, Level


def identity(ops: Backend, weights: Weights, x: Array) -> Array:
    """Return `x` unchanged."""
    return x


def linear(ops: Backend, weights: Weights, x: Array) -> Array:
    """Return `x @ weights["input"] + weights["bias"]`."""
    return ops.affine(x, weights["input"], weights["bias"])


@dataclass(frozen=True)
class Unit:
    """A recursive unit, which computes a node's state from its label and its children's states.

    A state may be wider than the model dimension d. Its first d components are the node's output.

    Attributes:
        shapes: Returns the shapes of the unit's weights, given d.
        project: Maps embeddings [labels, d] to the terms that depend only on the label. It runs
            once per distinct label.
        leaf: Maps projected labels [leaves, projected dim] to states [leaves, state dim].
        inner: Maps projected labels [nodes, projected dim] and child states [edges, state dim] to
            states [nodes, state dim].
        max_children: If not 0, preprocessing folds the children of a wider node into chunks.
        residual: The matrices whose output is added to a state. They are initialized near zero.
        prepare: Computes on the host any further indices that `inner` needs, as `Level.layout`.
            Its second argument is whether to pad for a GPU. It may split the level.
    """

    shapes: Callable[[int], Shapes]
    project: Callable[[Backend, Weights, Array], Array]
    leaf: Callable[[Backend, Weights, Array], Array]
    inner: Callable[[Backend, Weights, Array, Array, Level], Array]
    max_children: int = 0
    residual: tuple[str, ...] = ()
    prepare: Callable[[Level, bool], list[Level]] = lambda level, is_padded: [level]
