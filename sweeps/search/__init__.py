"""Decides which run comes next and which config has won. This is pure logic over the records, with no Ray in it."""
