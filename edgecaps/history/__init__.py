"""Opening a history for a run, and reading it for reports and checks."""
