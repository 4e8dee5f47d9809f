"""Readers for the public datasets, which find the files on disk or download them."""
