"""The checks of `edgecaps doctor`."""
