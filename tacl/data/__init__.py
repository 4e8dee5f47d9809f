"""Reading data sets from disk, and fetching the public ones."""
