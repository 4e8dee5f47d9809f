"""Presents a sweep's results as tables, figures, prose and export files.

The numbers come from `sweeps.results`. `write` assembles the report, and is the place to start reading. File names,
and the headers and cells of the CSV files, are stored names that users' scripts rely on.
"""
