"""Within-class whitening: a final linear layer, in closed form, that helps on unseen classes.

It shrinks the directions in which programs of one class vary, which mostly encode coding style.
"""

from dataclasses import replace

import numpy as np

from astvec.network.encoder import Encoder
from astvec.utils.arrays import Floats, Indices


def add_whitening(
    encoder: Encoder,
    vectors: Floats,
    labels: Indices,
    shrinkage: float,
    output_dim: int | None = None,
) -> Encoder:
    """Return `encoder` with a whitening projection fitted to its `vectors` and their `labels`.

    `shrinkage` regularizes the within-class covariance toward the identity, so a larger value
    whitens less. With `output_dim`, the layer also centers the vectors and keeps that many
    principal components.
    """
    vectors = vectors[:, : encoder.architecture.tree_dim]  # the layer belongs to the tree encoder
    _, class_ids, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    class_means = np.zeros((len(class_sizes), vectors.shape[1]))
    np.add.at(class_means, class_ids, vectors / class_sizes[class_ids, None])
    residuals = vectors - class_means[class_ids]
    eigenvalues, eigenvectors = np.linalg.eigh(residuals.T @ residuals)
    whitening = eigenvectors / np.sqrt(eigenvalues / max(eigenvalues.mean(), 1e-12) + shrinkage)
    center = vectors.mean(0) * bool(output_dim)  # zero without `output_dim`
    whitened = (vectors - center) @ whitening
    principal_axes = np.linalg.eigh(whitened.T @ whitened).eigenvectors[:, ::-1]
    matrix = whitening @ principal_axes[:, :output_dim]
    projection = {
        "projection/matrix": matrix.astype(np.float32),
        "projection/bias": (-center @ matrix).astype(np.float32),
    }
    return replace(
        encoder,
        architecture=replace(encoder.architecture, projection=matrix.shape[1]),
        weights=encoder.weights | projection,
    )


def remove_projection(encoder: Encoder) -> Encoder:
    """Return `encoder` without its final linear layer."""
    return replace(
        encoder,
        architecture=replace(encoder.architecture, projection=0),
        weights={
            name: weight
            for name, weight in encoder.weights.items()
            if not name.startswith("projection/")
        },
    )
