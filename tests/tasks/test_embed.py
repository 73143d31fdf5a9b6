"""Tests of the Parquet file that `astvec embed` writes."""

import duckdb
import numpy as np
import pandas

import astvec


def test_vectors_open_in_pandas_and_duckdb(cli, toy_directory):
    assert cli("embed", toy_directory, "-o", "vectors.parquet").status == 0
    vectors = np.stack(pandas.read_parquet("vectors.parquet")["vector"])
    assert (vectors.shape, vectors.dtype) == ((100, astvec.load().width), np.float32)
    query = "SELECT list_dot_product(vector, vector) FROM 'vectors.parquet'"
    np.testing.assert_allclose(duckdb.sql(query).fetchall(), np.ones((100, 1)), atol=1e-5)
