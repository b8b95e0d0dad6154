"""A bundle: one folder that installs edgecaps, its models and its config on a device."""
