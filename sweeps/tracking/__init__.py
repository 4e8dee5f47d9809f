"""Shows sweeps in MLflow. The records are the source of truth, and MLflow holds a copy of them, called the mirror.

The driver starts a `MirrorProcess`, which runs `follower` as a child process. There a `Mirror` follows the records. It
has a `RunWriter` write the runs that `run_contents` and `result_runs` describe, and gives the experiment its
`saved_views` and its `description`.
"""
