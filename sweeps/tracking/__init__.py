"""Shows sweeps in MLflow. The records are the source of truth, and MLflow holds a copy of them, called the mirror.

The driver starts a `MirrorProcess`, which runs `follower` as a child process. There a `Mirror` copies each new record
to MLflow, in the form that `views` gives it.
"""
