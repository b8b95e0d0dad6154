"""The history: an SQLite file that stores the crossings, zone visits and readings of runs."""
