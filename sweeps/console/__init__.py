"""All that is printed, and the commands' options."""
