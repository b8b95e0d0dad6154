"""The run folder: its files, their migrations, and the search for a MODEL argument's files."""
