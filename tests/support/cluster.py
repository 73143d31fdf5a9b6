"""A Dask cluster on the loopback interface."""

from distributed import LocalCluster


def start_local_cluster(worker_count, **options):
    """Return a cluster of `worker_count` single-threaded worker processes."""
    return LocalCluster(
        host="127.0.0.1",
        processes=True,
        dashboard_address=None,
        n_workers=worker_count,
        threads_per_worker=1,
        **options,
    )
