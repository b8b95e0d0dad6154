"""Training, which turns a data set into a run folder."""
