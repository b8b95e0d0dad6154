"""The units and state classes that Home Assistant 2026.12 allows with each device class of a sensor."""

from edgecaps_runtime.counting.reading_rules import ReadingRules
from edgecaps_runtime.errors import UserError, some

_ENERGY = "kWh,Wh,mWh,MWh,GWh,TWh,J,kJ,MJ,GJ,cal,kcal,Mcal,Gcal,thm"
_PRESSURE = "bar,cbar,mbar,Pa,mPa,hPa,kPa,psi,atm,inHg,mmHg,inH₂O"
_VOLUME = "m³,L,mL,ft³,gal,fl. oz.,CCF,MCF"
_WIND = "m/s,km/h,mph,kn,ft/s,in/s,mm/s,m/min,Beaufort"

# Each device class maps to its units, separated by commas. An empty item means that no unit is needed.
_TOTALS = {
    "energy": _ENERGY,
    "gas": "m³,L,ft³,CCF,MCF",
    "reactive_energy": "kvarh,varh",
    "volume": _VOLUME,
    "water": "m³,L,ft³,gal,CCF,MCF",
}
_TOTALS_OR_MEASUREMENTS = {
    "area": "m²,mm²,cm²,km²,ha,in²,ft²,yd²,mi²,ac",
    "data_size": "B,kB,MB,GB,TB,PB,EB,ZB,YB,KiB,MiB,GiB,TiB,PiB,EiB,ZiB,YiB,bit,kbit,Mbit,Gbit",
    "distance": "m,mm,cm,km,in,ft,yd,mi,nmi",
    "duration": "s,μs,ms,min,h,d",
    "precipitation": "mm,cm,in",
    "weight": "kg,g,mg,μg,oz,lb,st",
}
_MEASUREMENTS = {
    **dict.fromkeys(["battery", "humidity", "moisture"], "%"),
    **dict.fromkeys(["aqi", "ph"], ""),
    **dict.fromkeys(["pm1", "pm10", "pm25", "pm4", "nitrous_oxide"], "μg/m³"),
    **dict.fromkeys(["nitrogen_dioxide", "ozone"], "μg/m³,ppb,ppm"),
    **dict.fromkeys(["nitrogen_monoxide", "sulphur_dioxide"], "μg/m³,ppb"),
    **dict.fromkeys(["pressure", "atmospheric_pressure"], _PRESSURE),
    **dict.fromkeys(["temperature", "temperature_delta"], "°C,°F,K"),
    "absolute_humidity": "g/m³,mg/m³",
    "apparent_power": "VA,mVA,kVA",
    "blood_glucose_concentration": "mg/dL,mmol/L",
    "carbon_dioxide": "ppm",
    "carbon_monoxide": "ppm,ppb,mg/m³,μg/m³",
    "conductivity": "S/cm,mS/cm,μS/cm",
    "current": "A,mA,μA",
    "data_rate": "B/s,kB/s,MB/s,GB/s,KiB/s,MiB/s,GiB/s,bit/s,kbit/s,Mbit/s,Gbit/s",
    "energy_distance": "kWh/100km,Wh/km,km/kWh,mi/kWh",
    "energy_storage": _ENERGY,
    "frequency": "Hz,mHz,kHz,MHz,GHz",
    "illuminance": "lx",
    "irradiance": "W/m²,BTU/(h⋅ft²)",
    "power": "W,mW,kW,MW,GW,TW",
    "power_factor": "%,",
    "precipitation_intensity": "mm/h,mm/d,in/h,in/d",
    "radon": "Bq/m³,pCi/L",
    "reactive_power": "var,mvar,kvar",
    "signal_strength": "dB,dBm",
    "sound_pressure": "dB,dBA",
    "speed": f"{_WIND},mm/h,mm/d,in/h,in/d",
    "volatile_organic_compounds": "μg/m³,mg/m³",
    "volatile_organic_compounds_parts": "ppm,ppb",
    "voltage": "V,μV,mV,kV,MV",
    "volume_flow_rate": "m³/h,m³/min,m³/s,L/h,L/min,L/s,mL/s,ft³/min,gal/d,gal/h,gal/min",
    "volume_storage": _VOLUME,
    "wind_speed": _WIND,
}
_UNITS = _TOTALS | _TOTALS_OR_MEASUREMENTS | _MEASUREMENTS | {"wind_direction": "°"}
_FIXED_STATE_CLASSES = {"monetary": "total", "wind_direction": "measurement_angle"}


def meter_config(name: str, rules: ReadingRules) -> dict[str, object]:
    """Returns the part of a sensor's discovery config that says what the sensor measures.

    Raises UserError for a device class or unit that Home Assistant would reject.
    """
    kind, unit = rules.device_class, (rules.unit or "").strip().replace("\N{MICRO SIGN}", "μ")
    if kind == "monetary":
        if not unit:
            raise UserError(f'The zone {name} is monetary, and needs its currency. Add, for example: unit = "EUR"')
    elif kind is not None and kind not in _UNITS:
        known = some([*_UNITS, "monetary"], 100)
        raise UserError(f"The zone {name} has the device_class {kind}. Home Assistant's for a number are: {known}.")
    elif kind is not None and unit not in (units := _UNITS[kind].split(",")):
        allowed = f"one of: {', '.join(filter(None, units))}" if any(units) else "left out"
        raise UserError(
            f"The zone {name} has the device_class {kind}, so for Home Assistant its unit must be {allowed}."
        )
    stated = {"unit_of_measurement": unit or None, "device_class": kind, "suggested_display_precision": rules.decimals}
    return {"state_class": _state_class(rules)} | {key: own for key, own in stated.items() if own is not None}


def _state_class(rules: ReadingRules) -> str:
    kind = rules.device_class or ""
    if kind in _FIXED_STATE_CLASSES:
        return _FIXED_STATE_CLASSES[kind]
    if rules.only_rises and kind not in _MEASUREMENTS:
        return "total_increasing"
    return "total" if kind in _TOTALS else "measurement"
