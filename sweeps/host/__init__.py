"""This machine and this process: hardware, environment and signals."""
