"""--mqtt publishes to a broker, and --home-assistant announces sensors there."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import Flag, Options, Text
from edgecaps.outputs.kind import OutputKind, Run
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink


class MqttOptions(Options):
    mqtt: Annotated[
        Text | None,
        Flag(
            "Publish tracks, counts and readings to this MQTT broker: "
            "mqtt://[USER:${VARIABLE}@]HOST[:PORT][/PREFIX]. The password is read from the environment variable.",
            "URL",
        ),
    ] = None
    home_assistant: Annotated[bool, Flag("With --mqtt: show counts and readings as sensors in Home Assistant.")] = False


def files(options: MqttOptions, sources: int) -> list[Path]:
    """Returns no files. This hook is used to check the MQTT options before any output is opened."""
    if options.home_assistant and not options.mqtt:
        raise UserError("--home-assistant needs its broker. Add: --mqtt 'mqtt://USER:${PASSWORD}@HOST'")
    return []


def open_mqtt(options: MqttOptions, run: Run) -> Iterator["Sink"]:
    if options.mqtt:
        from edgecaps_runtime.sinks.home_assistant import HomeAssistant, check_meters
        from edgecaps_runtime.sinks.mqtt import Mqtt
        from edgecaps_runtime.sinks.mqtt_health import MqttHealth
        from edgecaps_runtime.system.broker import Broker

        setups = run.runner.pipeline.setups
        check_meters([setup.regions for setup in setups if options.home_assistant])
        broker = run.after_sinks.enter_context(closing(Broker(options.mqtt)))
        run.runner.health.outputs[broker.name] = broker.problem
        yield Mqtt(broker)
        yield MqttHealth(broker, run.runner.health, [setup.name for setup in setups])
        if options.home_assistant:
            yield HomeAssistant(broker, [source.name for source in run.runner.sources], setups)


OUTPUT = OutputKind(MqttOptions, open_mqtt, files, lambda options: options.mqtt)
