"""Benchmarks on the user's own tables, arrays and images.

`table`, `arrays` and `images` each read one kind of file into `Examples`. Their base class in `base` then encodes,
splits and scales the examples with the functions in `preparation`, and builds the tasks.

A table passes through three modules: `table_files` opens any supported format, `delimited_text` parses CSV-like text,
and `table_cells` converts the cells to numbers or labels.
"""
