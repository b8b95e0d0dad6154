"""The sinks that publish to an MQTT broker, and to Home Assistant through it."""
