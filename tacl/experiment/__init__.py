"""One run: the stream, the evaluation, and the result."""
