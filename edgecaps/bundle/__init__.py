"""A bundle: one folder that installs edgecaps, its models and its config on a device.

Terms:

- The *device* is the machine that will watch the cameras, usually an NVIDIA Jetson.
- *install.sh* is the bundle's installer. A *release* is one installed copy of a bundle, and the *service* is the
  systemd unit that runs it.
- The *config* is the TOML file with the options of `edgecaps run`.
- A camera's *source* is its address, device or file. In a source, a *variable* such as ${NAME} is read from the
  environment.
- *Lines* and *zones* are the places in a camera's picture at which objects are counted.
- An *engine* is a model that TensorRT has compiled.
"""
