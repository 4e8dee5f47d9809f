"""Helpers for this machine and this process: hardware, environment variables, signals and file locks."""
