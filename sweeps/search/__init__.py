"""Decides from the records which run comes next and which config has won. It does not use Ray."""
