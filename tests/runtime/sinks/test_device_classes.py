import pytest

from edgecaps import UserError
from edgecaps_runtime.counting.reading_rules import ReadingRules
from edgecaps_runtime.sinks.mqtt.device_classes import meter_config


@pytest.mark.parametrize(
    ("kind", "unit", "only_rises", "state_class"),
    [
        ("energy", "kWh", False, "total"),
        ("water", "m³", True, "total_increasing"),
        ("temperature", "°C", True, "measurement"),
        ("monetary", "EUR", True, "total"),
        ("wind_direction", "°", False, "measurement_angle"),
        ("current", "\N{MICRO SIGN}A", False, "measurement"),
        ("ph", None, False, "measurement"),
        ("distance", "km", True, "total_increasing"),
        ("distance", "km", False, "measurement"),
        (None, "anything", True, "total_increasing"),
        (None, "anything", False, "measurement"),
    ],
)
def test_the_state_class_is_one_that_home_assistant_allows(kind, unit, only_rises, state_class):
    rules = ReadingRules(unit=unit, device_class=kind, only_rises=only_rises)
    assert meter_config("meter", rules)["state_class"] == state_class


@pytest.mark.parametrize(
    ("kind", "unit", "cause"),
    [("gas", "m3", "m³"), ("energy", None, "kWh"), ("monetary", None, "currency")],
)
def test_a_meter_with_a_wrong_unit_is_refused(kind, unit, cause):
    with pytest.raises(UserError, match=cause):
        meter_config("meter", ReadingRules(unit=unit, device_class=kind))


@pytest.mark.parametrize("kind", ["ph", "a_class_of_the_future"])
def test_any_other_class_and_unit_are_passed_through(kind):
    config = meter_config("meter", ReadingRules(unit="pH", device_class=kind, only_rises=True))
    assert config == {"state_class": "measurement", "unit_of_measurement": "pH", "device_class": kind}
