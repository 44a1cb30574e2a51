"""`beepi demo`: the real daemon on a simulated hive, and what a subscriber receives from it."""

import json
import logging
import tempfile
import threading
from argparse import Namespace
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage

from beepi.config import Config, Mqtt
from beepi.errors import BeepiError
from beepi.outputs.mqtt import new_client
from beepi.simulation.broker import HOST, embedded_broker
from beepi.station.clock import SkippingClock
from beepi.station.jobs import SIMULATED
from beepi.station.supervisor import open_station

MORNING = datetime(2026, 5, 20, 9, 30, tzinfo=UTC).timestamp()
GIVE_UP_AFTER = 2 * 3600
SHOWN = {
    "traffic": ("in_per_minute", "out_per_minute", "bees_in_view"),
    "sound": ("level_db", "pitch_hz", "swarm_score"),
    "vibration": ("rms_g", "f0_hz"),
    "swarm": ("flag", "state"),
    "lifecycle": ("stage", "confidence", "basis"),
    "alert": ("kind", "message"),
}


def run(options: Namespace) -> int:
    logging.basicConfig(format="beepi: %(message)s", level=logging.ERROR)
    with ExitStack() as stack:
        mqtt = (
            _given_broker(options.broker)
            if options.broker
            else Mqtt(host=HOST, port=stack.enter_context(embedded_broker()))
        )
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="beepi-demo-")))
        print("A SIMULATED hive, through the real models and the real daemon. The waits between captures are skipped.")
        print(
            "Subscribed to beepi/demo/# at {}:{}; the main fields of each message follow.\n".format(*mqtt.address),
            flush=True,
        )
        swarmed, clock = threading.Event(), SkippingClock(MORNING)
        subscriber = _subscribe(mqtt, swarmed)
        stack.callback(subscriber.loop_stop)
        stack.callback(subscriber.disconnect)
        with open_station(_config(folder, mqtt), folder, clock) as station:
            station.run(until=lambda: swarmed.is_set() or clock.now() > MORNING + GIVE_UP_AFTER)
    if not swarmed.is_set():
        raise BeepiError("the simulated swarm went unnoticed; please report this, with the lines above")
    print("\nThe swarm has left. To watch a real hive, see docs/configuration.md.")
    return 0


def _given_broker(address: str) -> Mqtt:
    host, _, port = address.partition(":")
    try:
        return Mqtt(host=host, port=int(port) if port else None)
    except ValueError:
        raise BeepiError(f"--broker {address!r} will not do; give HOST or HOST:PORT") from None


def _config(folder: Path, mqtt: Mqtt) -> Config:
    hive = {
        "camera": {"source": SIMULATED, "duration_s": 4, "interval_s": 1200, "entrance": "bottom"},
        "microphone": {"source": SIMULATED, "interval_s": 1200},
        "vibration": {"source": SIMULATED, "interval_s": 1200},
    }
    station = {"name": "demo", "data_dir": folder, "latitude": 51.5, "longitude": 0}
    return Config.model_validate({"station": station, "mqtt": mqtt, "hives": {"simulated": hive}})


def _subscribe(mqtt: Mqtt, swarmed: threading.Event) -> Client:
    def show(_client: Client, _user: Any, message: MQTTMessage) -> None:
        subject = message.topic.rpartition("/")[2]
        if message.retain or subject not in SHOWN:  # retained ones are left from an earlier demo
            return
        fields = json.loads(message.payload)
        names = SHOWN[subject] if fields["quality"] == "ok" else ("quality",)
        shown = "  ".join(f"{name}={json.dumps(fields[name], ensure_ascii=False)}" for name in names)
        print(f"{fields['time'][11:16]}  {message.topic:31} {shown}", flush=True)
        if fields.get("state") == "swarmed":
            swarmed.set()

    def subscribe(client: Client, *_: Any) -> None:
        client.subscribe("beepi/demo/#", qos=1)

    client, subscribed = new_client(mqtt), threading.Event()
    client.on_message = show
    client.on_connect = subscribe
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect_async(*mqtt.address)
    client.loop_start()
    if not subscribed.wait(5):
        client.loop_stop()
        raise BeepiError("no broker at {}:{} takes anonymous clients; leave out --broker".format(*mqtt.address))
    return client
