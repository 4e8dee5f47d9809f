"""Which seed to run next, and who has won: pure logic over the records, with no Ray in it."""
