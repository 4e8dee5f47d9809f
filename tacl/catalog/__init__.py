"""From a name and values to a component: ours from a table, or a user's from its source."""
