"""The history database, as `run` opens it for writing and as reports and checks read it."""
