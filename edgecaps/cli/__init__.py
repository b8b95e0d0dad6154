"""The command line: parse, call, print. Commands import their work when they run, so that starting is quick."""
