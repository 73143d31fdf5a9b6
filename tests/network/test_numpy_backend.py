"""The optimizations of the NumPy backend, against plain implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.network.backends import numpy as backend
from astvec.network.backends.numpy import NumpyBackend, run_bidirectional_gru
from astvec.network.batching import pack_sequences
from astvec.network.vocabulary import EmbeddingBags
from astvec.utils.arrays import Ragged, compute_offsets

DIM = 4


def pool_sequences(sequences):
    """Return the result of `gru_max_pool` with random weights, and that without shared prefixes."""
    rng = np.random.default_rng(0)
    shapes = {"input": (DIM, 6 * DIM), "bias": (6 * DIM,), "recurrent": (DIM, 6 * DIM)}
    weights = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
    statements, rows = rng.standard_normal((100, DIM)), Ragged.from_rows(sequences, np.intp)
    packed = pack_sequences(rows.offsets, rows.values)
    inputs = statements @ weights["input"] + weights["bias"]
    expected = run_bidirectional_gru(inputs, packed, weights["recurrent"])
    return NumpyBackend().gru_max_pool(statements, packed, weights), expected


@given(st.integers(0, 1000), st.integers(1, 6))
def test_sharing_prefixes_preserves_gru_output(seed, statement_count):
    rng = np.random.default_rng(seed)
    sequences = [rng.integers(statement_count, size=size) for size in rng.integers(1, 30, 120)]
    np.testing.assert_allclose(*pool_sequences(sequences), atol=1e-9)


def test_shared_prefix_and_suffix_are_computed_once(monkeypatch):
    row_counts, compute_gru_step = [], backend.compute_gru_step

    def record_step(ops, inputs, state, recurrent):
        if state.ndim == 2:  # the reference computes both directions at once
            row_counts.append(len(state))
        return compute_gru_step(ops, inputs, state, recurrent)

    monkeypatch.setattr(backend, "compute_gru_step", record_step)
    pool_sequences([[*range(10), middle, *range(10)] for middle in range(50)])
    assert row_counts == 2 * ([1] * 10 + [50] * 11)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_slow_tanh", [False, True])
def test_activations_are_accurate_and_saturate(monkeypatch, has_slow_tanh):
    monkeypatch.setattr(backend, "_HAS_SLOW_TANH", has_slow_tanh)
    x = np.append(np.linspace(-20, 20, 10_000), [-1e30, -100, 0, 100, 1e30]).astype(np.float32)
    ops, exact = NumpyBackend(), x.astype(np.float64)
    np.testing.assert_allclose(ops.tanh(x.copy()), np.tanh(exact), atol=4e-7)
    np.testing.assert_allclose(ops.sigmoid(x.copy()), np.tanh(exact / 2) / 2 + 0.5, atol=2e-7)


@pytest.mark.parametrize("bag_count", [1, 5, 2000])
def test_embed_sums_weighted_rows_of_each_bag(bag_count):
    rng = np.random.default_rng(bag_count)
    table = rng.standard_normal((50, 16)).astype(np.float16)
    offsets = compute_offsets(np.append(rng.integers(0, 6, bag_count), 0))
    rows, weights = rng.integers(50, size=offsets[-1]), rng.random(offsets[-1], np.float32)
    terms = Ragged(offsets, table[rows] * weights[:, None])
    expected = [terms[bag].sum(0) for bag in range(len(terms))]
    actual = NumpyBackend().embed(table, EmbeddingBags(rows, weights, offsets))
    np.testing.assert_allclose(actual, expected, atol=1e-5)
