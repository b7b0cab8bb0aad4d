"""Tilewright's jobs on Dask, which the extra `dask` installs.

Each function takes the arguments of its namesake in `tilewright`, and gives the same answer lazily. Arrays
may be Dask's or NumPy's. The `backend` is opened on each worker, which keeps it, and any prepared
dictionary, decoder or table, for all its tasks. A result's `report` holds that of every task.
"""

from ._grids import raster, stats
from ._link import link
from ._rows import encode, route

__all__ = ["encode", "link", "raster", "route", "stats"]
