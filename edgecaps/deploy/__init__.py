"""Getting models onto a device: their export, the bundle that installs them, and the checks of the device."""
