"""The checks of `edgecaps doctor`, which tests whether this machine can run edgecaps."""
