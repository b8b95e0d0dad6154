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
        (None, "anything", False, "measurement"),
    ],
)
def test_the_state_class_is_one_that_home_assistant_allows(kind, unit, only_rises, state_class):
    rules = ReadingRules(unit=unit, device_class=kind, only_rises=only_rises)
    assert meter_config("meter", rules)["state_class"] == state_class


@pytest.mark.parametrize(
    ("kind", "unit", "cause"),
    [("gas", "m3", "m³"), ("energy", None, "kWh"), ("ph", "pH", "left out"), ("timestamp", None, "energy, gas")],
)
def test_what_it_would_reject_is_refused(kind, unit, cause):
    with pytest.raises(UserError, match=cause):
        meter_config("meter", ReadingRules(unit=unit, device_class=kind))
