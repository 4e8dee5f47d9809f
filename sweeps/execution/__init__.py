"""Computes a sweep's runs as Ray Tune trials, on this machine or on a cluster.

On the driver, `tuning` runs Tune, `dispatcher` connects it to the planner, and `supervision` watches for stalls and for
a lack of workers. On each worker, `trainable` computes one run after another.
"""
