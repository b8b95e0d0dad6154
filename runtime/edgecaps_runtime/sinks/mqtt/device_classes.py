"""How a reading is described to Home Assistant. Only the six device classes of meters have their units checked."""

from edgecaps_runtime.counting.reading_rules import ReadingRules
from edgecaps_runtime.errors import UserError

# The units that Home Assistant 2026.12 allows. The sixth class, "monetary", takes any currency.
_METER_UNITS = {
    "energy": ["kWh", "Wh", "mWh", "MWh", "GWh", "TWh", "J", "kJ", "MJ", "GJ", "cal", "kcal", "Mcal", "Gcal", "thm"],
    "gas": ["m³", "L", "ft³", "CCF", "MCF"],
    "reactive_energy": ["kvarh", "varh"],
    "volume": ["m³", "L", "mL", "ft³", "gal", "fl. oz.", "CCF", "MCF"],
    "water": ["m³", "L", "ft³", "gal", "CCF", "MCF"],
}
# Home Assistant allows a total only for these. A voltage, for example, is a measurement even if it only rises.
_CAN_ACCUMULATE = {None, *_METER_UNITS, "area", "data_size", "distance", "duration", "precipitation", "weight"}
_FIXED_STATE_CLASSES = {"monetary": "total", "wind_direction": "measurement_angle"}


def meter_config(name: str, rules: ReadingRules) -> dict[str, object]:
    """Returns the part of a sensor's discovery config that says what the sensor measures."""
    kind = rules.device_class
    unit = (rules.unit or "").strip().replace("\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")
    if kind == "monetary" and not unit:
        raise UserError(f'The zone {name} is monetary, and needs its currency. Add, for example: unit = "EUR"')
    if kind in _METER_UNITS and unit not in _METER_UNITS[kind]:
        units = ", ".join(_METER_UNITS[kind])
        raise UserError(
            f"The zone {name} has the device_class {kind}, so for Home Assistant its unit must be one of: {units}."
        )
    stated = {"unit_of_measurement": unit or None, "device_class": kind, "suggested_display_precision": rules.decimals}
    return {"state_class": _state_class(rules)} | {key: value for key, value in stated.items() if value is not None}


def _state_class(rules: ReadingRules) -> str:
    if rules.device_class in _FIXED_STATE_CLASSES:
        return _FIXED_STATE_CLASSES[rules.device_class]
    if rules.only_rises and rules.device_class in _CAN_ACCUMULATE:
        return "total_increasing"
    return "total" if rules.device_class in _METER_UNITS else "measurement"
