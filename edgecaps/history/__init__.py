"""Reading a history into the rows of a report."""
