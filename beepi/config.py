"""The configuration file: one strict schema, with units in the key names."""

import difflib
import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from beepi.geometry import parse_entrance, parse_mask
from beepi.readings import SIMULATED

MOST_HIVES = 64


def _topic_safe(name: str) -> str:
    has_control = any(unicodedata.category(character) in ("Cc", "Cn", "Cs") for character in name)
    if not 0 < len(name) <= 64 or set(name) & set("/+#") or has_control or name != name.strip():
        raise ValueError("a name goes into MQTT topics, so use 1 to 64 characters without /, + or #")
    return name


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / os.path.expanduser(path)  # noqa: PTH111 - pathlib raises for an unknown user


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError("give a time zone such as UTC or Europe/Berlin") from None


def system_zone() -> str:
    return os.path.realpath("/etc/localtime").partition("/zoneinfo/")[2] or "UTC"


def _source_or_table(value: Any) -> Any:
    return {"source": value} if isinstance(value, str) else value


Name = Annotated[str, AfterValidator(_topic_safe)]
Location = Annotated[Path, Field(strict=False), AfterValidator(_beside_file)]
Port = Annotated[int, Field(ge=1, le=65535)]
Interval = Annotated[float, Field(ge=1, le=86_400)]
Duration = Annotated[float, Field(ge=1, le=600)]
Shorthand = BeforeValidator(_source_or_table)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
                fix = f"did you mean {close[0]}?" if close else f"use {', '.join(cls.model_fields)}"
                raise ValueError(f"there is no setting {key!r}; {fix}")
        return table


class Station(Table):
    name: Name
    data_dir: Location = Field(default=Path("data"), validate_default=True)
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    place_is_guessed: bool = False
    timezone: str | None = None
    units: Literal["metric", "imperial"] = "metric"
    media_budget_mb: float = Field(default=2000, ge=0)
    keep_free_mb: float = Field(default=500, ge=0)

    @field_validator("timezone")
    @classmethod
    def _timezone(cls, name: str) -> str:
        parse_zone(name)
        return name

    @property
    def zone(self) -> ZoneInfo:
        return parse_zone(self.timezone or system_zone())


class Mqtt(Table):
    host: str = Field(default="localhost", min_length=1)
    port: Port | None = None
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: Location | None = None
    home_assistant: bool = True
    discovery_prefix: Name = "homeassistant"

    @field_validator("host")
    @classmethod
    def _host(cls, host: str) -> str:
        if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*", host, re.ASCII):
            raise ValueError("give only a name or an address, such as broker.local; the port has its own key")
        return host

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username; add one")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file is only used with TLS; add tls = true")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)


class Web(Table):
    host: str = "127.0.0.1"
    port: Port = 8080


class Alerts(Table):
    urls: list[SecretStr] = Field(default=[], max_length=10)
    heartbeat_url: SecretStr | None = None
    heartbeat_interval_s: Interval = 900

    @field_validator("urls")
    @classmethod
    def _urls(cls, urls: list[SecretStr]) -> list[SecretStr]:
        if not all(re.fullmatch(r"\w{2,32}://\S{1,2000}", url.get_secret_value()) for url in urls):
            raise ValueError("give Apprise addresses without spaces, such as ntfys://ntfy.sh/TOPIC")
        return urls

    @field_validator("heartbeat_url")
    @classmethod
    def _heartbeat_url(cls, url: SecretStr) -> SecretStr:
        if not re.fullmatch(r"https?://\S{1,2000}", url.get_secret_value()):
            raise ValueError("give an address that starts with http:// or https://")
        return url


class Nodes(Table):
    serial_ports: list[str] = []


NODE = r"node:[\w-]{1,16}"
NODE_FORM = "node:NAME (a name has up to 16 letters, digits, - and _)"
TOPIC = r"mqtt:[^+#]{1,500}"


class Sensor(Table):
    sources: ClassVar[tuple[str, str]] = f"{NODE}|(?!node:|mqtt:).*", f"a device, a recording, a folder or {NODE_FORM}"
    devices: ClassVar[str] = ".*"
    source: str = Field(min_length=1)
    interval_s: Interval
    duration_s: Duration

    @property
    def node(self) -> str | None:
        return self.source.removeprefix("node:") if self.source.startswith("node:") else None

    @property
    def is_simulated(self) -> bool:
        return bool(re.fullmatch(SIMULATED, self.source))

    @property
    def model(self) -> Path | None:
        """The hive's own model for this sensor."""
        return next((value for key, value in self if key.endswith("_model")), None)

    @property
    def patience_s(self) -> float:
        """After this a reading no longer stands for the present, and a silent sender is not merely late."""
        return max(900, 3 * self.interval_s)

    def recording(self, folder: Path) -> Path | None:
        """The file or folder that the source names, if it names one."""
        if self.node or self.is_simulated or re.fullmatch(self.devices, self.source, re.DOTALL):
            return None
        return folder / os.path.expanduser(self.source)  # noqa: PTH111 - pathlib raises for an unknown user

    @field_validator("source")
    @classmethod
    def _source(cls, source: str) -> str:
        if "\0" in source or not re.fullmatch(cls.sources[0], source, re.ASCII | re.DOTALL):
            raise ValueError(f"use {cls.sources[1]}")
        return source


class Camera(Sensor):
    sources = "(?!node:|mqtt:).*", "picamera, a /dev path, an rtsp:// address, a recording or a folder"
    devices = r"picamera(:\d+)?|rtsps?://.*|/dev/.*"
    interval_s: Interval = 900
    duration_s: Duration = 30
    daylight_only: bool = True
    continuous: bool = False
    width_px: int = Field(default=640, ge=128, le=4096)
    height_px: int = Field(default=480, ge=96, le=4096)
    frames_per_s: float | None = Field(default=None, ge=1, le=240)
    entrance: str | None = None
    bee_length_px: float | None = Field(default=None, ge=6, le=1000)
    masks: list[str] = Field(default=[], max_length=64)
    subtractor: Literal["mog2", "knn"] = "mog2"
    bee_model: Location | None = None

    @field_validator("entrance")
    @classmethod
    def _entrance(cls, text: str) -> str:
        parse_entrance(text)
        return text

    @field_validator("masks")
    @classmethod
    def _masks(cls, texts: list[str]) -> list[str]:
        for text in texts:
            parse_mask(text)
        return texts


class Microphone(Sensor):
    devices = r"usb:[\d.-]+"
    interval_s: Interval = 300
    duration_s: Duration = 10
    listener: bool = True
    sound_model: Location | None = None

    def recording(self, folder: Path) -> Path | None:
        # Its name is free text, so only what exists or looks like a path is taken for one.
        path = super().recording(folder)
        looks_like_path = re.search(r"^[/.~]|(/|\.[a-z]\w{1,3})$", self.source, re.IGNORECASE)
        return path if path and (looks_like_path or os.path.lexists(path)) else None


class Accelerometer(Sensor):
    devices = r"adxl355(:\d+\.\d+)?"
    interval_s: Interval = 900
    duration_s: Duration = 20
    band_pass: bool = False
    lifecycle_model: Location | None = None


class SlowSensor(Sensor):
    interval_s: Interval = 300
    duration_s: Duration = 1
    field: str | None = None
    unit: str

    @property
    def topic(self) -> str | None:
        return self.source.removeprefix("mqtt:") if self.source.startswith("mqtt:") else None


class Thermometer(SlowSensor):
    sources = (
        f"{NODE}|{TOPIC}|{SIMULATED}|ds18b20(:28-[0-9a-f]+)?|sht3x(:0x4[45])?",
        f"ds18b20, ds18b20:ID, sht3x, sht3x:0x45, mqtt:TOPIC or {NODE_FORM}",
    )
    unit: Literal["C", "F"] = "C"


class Scale(SlowSensor):
    sources = f"{NODE}|{TOPIC}|{SIMULATED}", f"mqtt:TOPIC or {NODE_FORM}"
    unit: Literal["kg", "g", "lb"] = "kg"


SensorKind = Literal["camera", "microphone", "vibration", "climate", "weight"]


class Hive(Table):
    camera: Annotated[Camera | None, Shorthand] = None
    microphone: Annotated[Microphone | None, Shorthand] = None
    vibration: Annotated[Accelerometer | None, Shorthand] = None
    climate: Annotated[Thermometer | None, Shorthand] = None
    weight: Annotated[Scale | None, Shorthand] = None

    @property
    def sensors(self) -> dict[SensorKind, Sensor]:
        return {kind: sensor for kind in get_args(SensorKind) if (sensor := getattr(self, kind))}


class Config(Table):
    station: Station
    mqtt: Mqtt | None = None
    web: Web | None = None
    alerts: Alerts = Alerts()
    nodes: Nodes = Nodes()
    hives: dict[Name, Hive] = Field(default={}, max_length=MOST_HIVES)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        taken = set()
        for name, hive in self.hives.items():
            for kind, sensor in hive.sensors.items():
                if isinstance(sensor, SlowSensor) and sensor.topic and not self.mqtt:
                    raise ValueError(f"hives.{name}.{kind} comes over MQTT; add [mqtt]")
                if sensor.node and not (self.mqtt or self.nodes.serial_ports):
                    raise ValueError(f"hives.{name}.{kind} is on a node; add [mqtt], or serial_ports under [nodes]")
                if sensor.node and (sensor.node, kind) in taken:
                    raise ValueError(f"hives.{name}.{kind}: another hive has this node's {kind}; use another node")
                taken.add((sensor.node, kind))
        return self
