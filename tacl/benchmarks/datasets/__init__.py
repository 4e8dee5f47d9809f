"""The public data sets: found on disk, or fetched."""
