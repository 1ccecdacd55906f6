"""The worker processes that grade submissions, on this machine or on a Dask cluster."""
