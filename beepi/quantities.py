"""The numbers in readings that people watch. Home Assistant's sensors and the charts derive from this list."""

from dataclasses import dataclass

KG_PER_LB = 0.45359237


@dataclass(frozen=True)
class Quantity:
    subject: str
    field: str
    title: str
    unit: str = ""
    decimals: int = 0
    device_class: str | None = None  # Home Assistant's, which lets it convert units
    chart: str | None = None


QUANTITIES = (
    Quantity("traffic", "out_per_minute", "Bees out", "bees/min", chart="Traffic"),
    Quantity("traffic", "in_per_minute", "Bees in", "bees/min", chart="Traffic"),
    Quantity("traffic", "bees_in_view", "Bees in view", "bees", 1, chart="Bees at the entrance"),
    Quantity("sound", "level_db", "Sound level", "dB", 1),
    Quantity("sound", "hum_db", "Hum", "dB", 1, chart="Sound"),
    Quantity("sound", "pitch_hz", "Pitch", "Hz", device_class="frequency"),
    Quantity("sound", "swarm_score", "Swarm score", decimals=2),
    Quantity("sound", "piping_calls", "Piping calls"),
    Quantity("vibration", "hum_db", "Comb vibration", "dB", 1),
    Quantity("vibration", "f0_hz", "Comb fundamental", "Hz", device_class="frequency"),
    Quantity("climate", "temperature_c", "Temperature", "°C", 1, "temperature", "Temperature"),
    Quantity("climate", "humidity_percent", "Humidity", "%", 0, "humidity", "Humidity"),
    Quantity("weight", "weight_kg", "Weight", "kg", 2, "weight", "Weight"),
)
CHARTED = tuple(quantity for quantity in QUANTITIES if quantity.chart)
