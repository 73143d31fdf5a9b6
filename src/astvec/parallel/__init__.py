"""Ordered parallel maps over shards, in local processes or on a Dask cluster."""
