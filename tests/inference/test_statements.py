"""`Model.encode_statements`."""

from dataclasses import replace

import numpy as np
import pytest

import astvec
from tests.support.samples import SAMPLES

PYTHON = """\
def total(items):
    # A comment is no statement.
    if not items:
        return 0
    else:
        log(
            items,
        )
    return 0
"""
JAVA = "int sign(int x,\n    int y) {\n  if (x > y) {\n    return 1;\n  }\n  return 0;\n}"


def test_lines_cover_simple_statements_and_headers():
    python, java = astvec.load().encode_statements([PYTHON, JAVA], ["python", "java"])
    assert python.lines.tolist() == [[1, 1], [3, 3], [4, 4], [6, 8], [9, 9]]
    assert java.lines.tolist() == [[1, 2], [3, 3], [4, 4], [6, 6]]


def test_vector_depends_only_on_its_statement():
    model = astvec.load()
    (statements,) = model.encode_statements([PYTHON], "python")
    assert statements.vectors.shape == (5, model.saved.encoder.architecture.width)
    assert statements.vectors.dtype == np.float32
    np.testing.assert_allclose(statements.vectors[2], statements.vectors[4], atol=1e-6)
    assert len(np.unique(statements.vectors.round(4), axis=0)) == 4


def test_max_readout_pools_statement_vectors():
    saved = astvec.load().saved
    architecture = replace(saved.encoder.architecture, readout="max", projection=0, words=0)
    encoder = replace(saved.encoder, architecture=architecture, text_vocabulary=None)
    model = astvec.Model(replace(saved, encoder=encoder, task="classifier"))
    sources = ["import os\nprint(os.sep * 2)\nassert os.name"]  # without blocks, so without markers
    pooled = model.encode_statements(sources, "python")[0].vectors.max(axis=0)
    np.testing.assert_allclose(pooled, model.encode(sources, "python")[0], atol=1e-5)


def test_batch_of_all_languages_matches_single_sources():
    model = astvec.load()
    batch = model.encode_statements([*SAMPLES.values()] * 2, [*SAMPLES] * 2)
    for (language, code), statements in zip([*SAMPLES.items()] * 2, batch, strict=True):
        (expected,) = model.encode_statements([code], language)
        np.testing.assert_allclose(statements.vectors, expected.vectors, atol=1e-5)
        assert np.array_equal(statements.lines, expected.lines)
        first, last = statements.lines.T
        assert (first >= 1).all() and (first <= last).all() and last.max() <= code.count("\n") + 1


def test_empty_source_and_whole_tree_model_are_rejected():
    model = astvec.load()
    assert model.encode_statements([], "python") == []
    with pytest.raises(astvec.AstvecError, match="source 1: no code"):
        model.encode_statements(["x = 1", "# nothing"], "python")
    architecture = replace(model.saved.encoder.architecture, subtrees="program")
    saved = replace(model.saved, encoder=replace(model.saved.encoder, architecture=architecture))
    with pytest.raises(astvec.AstvecError, match="no statement vectors"):
        astvec.Model(saved).encode_statements(["x = 1"], "python")
