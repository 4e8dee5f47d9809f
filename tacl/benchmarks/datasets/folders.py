"""The default folders for datasets and for their decoded copies."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """Return this package's folder in the user's cache directory."""
    import platformdirs

    return platformdirs.user_cache_path("tacl-sweeps")


def default_data_dir() -> Path:
    """Return the folder for datasets: `TACL_DATA_DIR` if that is set, and the cache folder otherwise."""
    configured = os.environ.get("TACL_DATA_DIR")
    return Path(configured).expanduser() if configured else cache_dir()
