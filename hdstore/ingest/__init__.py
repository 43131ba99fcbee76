"""Changes to a store: import, feeds, removal and merge, on threads or on Dask."""
