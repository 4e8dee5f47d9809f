"""Where data sets and their decoded forms are kept."""

import os
from pathlib import Path


def cache_dir() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("tacl-sweeps")


def default_data_dir() -> Path:
    chosen = os.environ.get("TACL_DATA_DIR")
    return Path(chosen).expanduser() if chosen else cache_dir()
