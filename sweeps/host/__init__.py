"""This machine and this process: hardware, environment, signals and locks."""
