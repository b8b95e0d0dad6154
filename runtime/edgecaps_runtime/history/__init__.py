"""Counts that last: a run's crossings, zone visits and readings in an SQLite file."""
