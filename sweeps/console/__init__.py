"""Everything that the commands print, and the command-line options that they share."""
