"""The batched forward pass against the reference implementations, and on extreme trees."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import reference_network as reference
from tests.support.networks import (
    VARIANTS,
    assert_same_output_and_gradients,
    build_network,
    run_gpu_backend,
)

expressions = st.recursive(
    st.sampled_from(["a", "b", "getName", "1", "'text'"]),
    lambda operands: st.one_of(
        st.builds("({} {} {})".format, operands, st.sampled_from("+-*"), operands),
        st.lists(operands, max_size=6).map(lambda arguments: f"f({', '.join(arguments)})"),
    ),
    max_leaves=8,
)
statements = st.builds(
    str.format, st.sampled_from(["x = {}", "if {}: pass", "while a: {}"]), expressions
)
program_batches = st.lists(
    st.lists(statements, min_size=1, max_size=5).map("\n".join), min_size=1, max_size=4
)

EXTREME_SOURCES = {
    "5,000 nested calls": ("c", "int x = " + "f(" * 5000 + "1" + ")" * 5000 + ";"),
    "5,000 nested blocks": ("java", "void f() {" + "if (a) {" * 5000 + "}" * 5001),
    "20,000 additions": ("python", "x = " + "a + " * 20_000 + "1"),
    "50,000 array elements": ("javascript", f"const table = {list(range(50_000))};"),
}


@given(program_batches)
def test_xastnn_matches_algorithm_2(codes):
    module, forest = build_network("xastnn", codes)
    trees = reference.to_nested_trees(forest)
    expected = reference.run_algorithm_2(module.double(), forest.labels, trees)
    assert_same_output_and_gradients(module, module(forest), expected)


@settings(max_examples=10)
@given(program_batches)
def test_astnn_matches_its_own_batching(codes):
    module, forest = build_network("astnn", codes)
    trees = reference.to_nested_trees(forest)
    expected = reference.run_astnn_batching(module.double(), forest.labels, trees)
    assert_same_output_and_gradients(module, module(forest), expected)


@settings(max_examples=10)
@given(program_batches)
def test_transformer_matches_batching_by_depth(codes):
    module, forest = build_network("gte-transformer", codes)
    blocks = reference.batch_by_depth(reference.to_nested_trees(forest))
    expected = reference.encode_by_depth(module.double(), forest.labels, blocks)
    assert_same_output_and_gradients(module, module(forest), expected)


@pytest.mark.parametrize("variant", VARIANTS)
@settings(max_examples=10)
@given(program_batches)
def test_architecture_matches_recursive_reference(variant, codes):
    module, forest = build_network(variant, codes)
    trees = reference.to_nested_trees(forest)
    expected = reference.encode_recursively(module.double(), forest.labels, trees)
    assert_same_output_and_gradients(module, module(forest), expected)
    assert_same_output_and_gradients(module, run_gpu_backend(module, forest), expected)


@pytest.mark.parametrize("case", EXTREME_SOURCES)
def test_extreme_tree_has_vector_and_finite_gradient(case):
    language, code = EXTREME_SOURCES[case]
    module, forest = build_network("xastnn", [code], language)
    vectors = module(forest)
    vectors.sum().backward()
    np.testing.assert_allclose(module.to_encoder().encode(forest), vectors.detach(), atol=1e-3)
    assert module.weights["readout/recurrent"].grad.isfinite().all()


@pytest.mark.parametrize("variant", ["gte-transformer", "gte-gru"])
def test_folding_wide_node_preserves_all_children(variant):
    module, forest = build_network(variant, [f"table = {list(range(50_000))}"])
    assert np.diff(forest.child_offsets).max() == 32
    assert set(map(str, range(50_000))) < set(forest.labels)
    assert np.isfinite(module.to_encoder().encode(forest)).all()
    module, forest = build_network(variant, [f"{[*range(99), last]}" for last in ("a", "b")])
    assert not np.array_equal(*module.to_encoder().encode(forest))
