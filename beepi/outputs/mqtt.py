"""Publishes the store over MQTT, in order, and receives commands."""

import json
import logging
import queue
import secrets
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from beepi.config import Mqtt
from beepi.errors import BeepiError
from beepi.store.database import Store

log = logging.getLogger(__name__)

IN_FLIGHT = 20
LONGEST_COMMAND = 1000
LONGEST_MESSAGE = 65_536

# Called in paho's thread with a message from another device. It may give a topic and a payload to answer with.
Handler = Callable[[bytes], tuple[str, bytes] | None]


@dataclass(frozen=True)
class Command:
    hive: str
    name: str
    payload: bytes


def new_client(settings: Mqtt, client_id: str = "") -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id)
    if settings.username:
        client.username_pw_set(settings.username, settings.password.get_secret_value() if settings.password else None)
    if settings.tls:
        try:
            client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
        except OSError as error:
            raise BeepiError(
                f"mqtt.ca_file cannot be read ({error.strerror}); give the broker's CA in PEM form"
            ) from None
    return client


class Publisher:
    """paho's thread only queues what happened and calls `wake`. The store is touched in `pump` alone."""

    def __init__(
        self, settings: Mqtt, station: str, store: Store, wake: Callable[[], None], handlers: Mapping[str, Handler]
    ) -> None:
        self.commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self.problem: str | None = None
        self._store, self._wake, self._root = store, wake, f"beepi/{station}"
        self._address, self._handlers = settings.address, handlers
        self._sent: int = store.get("cursor", "mqtt") or 0
        self._in_flight: dict[int, int] = {}  # message id to reading id, in order of sending
        self._acknowledgements: queue.SimpleQueue[int] = queue.SimpleQueue()
        # Two stations with one client id evict each other, so it is random and kept.
        client_id = store.get("client_id") or f"beepi-{secrets.token_hex(8)}"
        store.put("client_id", value=client_id)
        self._client = client = new_client(settings, client_id)
        client.will_set(f"{self._root}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 60)
        client.on_connect, client.on_message, client.on_publish = (
            self._on_connect,
            self._on_message,
            self._on_publish,
        )
        client.on_connect_fail = lambda *_: self._complain("cannot be reached; check mqtt.host, mqtt.port and TLS")
        client.on_disconnect = self._on_disconnect
        client.connect_async(*self._address)
        client.loop_start()

    @property
    def is_drained(self) -> bool:
        return not self._in_flight and not self._store.after(self._sent, 1)

    @property
    def acknowledged_up_to(self) -> int:
        return min(self._in_flight.values(), default=self._sent + 1) - 1

    def pump(self) -> None:
        before = self.acknowledged_up_to
        while not self._acknowledgements.empty():
            self._in_flight.pop(self._acknowledgements.get(), None)
        # paho would queue without bound while offline, and resends what is in flight by itself.
        if self._client.is_connected() and len(self._in_flight) <= IN_FLIGHT // 2:
            for record in self._store.after(self._sent, IN_FLIGHT - len(self._in_flight)):
                topic, payload = f"{self._root}/{record.hive}/{record.subject}", json.dumps(record.payload())
                message = self._client.publish(topic, payload, qos=1, retain=record.subject != "alert")
                self._in_flight[message.mid] = self._sent = record.id
        done = self.acknowledged_up_to
        # A cursor that lags only repeats readings after a crash, so a backlog need not wear the card.
        if done != before and (not self._in_flight or done // 500 != before // 500):
            self._store.put("cursor", "mqtt", value=done)

    def close(self) -> None:
        self._store.put("cursor", "mqtt", value=self.acknowledged_up_to)
        self._client.on_disconnect = None
        # A clean disconnect does not send the will.
        goodbye = self._client.publish(f"{self._root}/status", "offline", qos=1, retain=True)
        if not goodbye.rc:
            goodbye.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Client, _user: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._complain(f"refused the connection ({reason}); check mqtt.username and mqtt.password")
            return
        self.problem = None
        log.info("connected to the broker at %s:%d", *self._address)
        client.subscribe([(f"{self._root}/+/+/set", 1), *((topic, 0) for topic in self._handlers)])
        client.publish(f"{self._root}/status", "online", qos=1, retain=True)
        self._wake()

    def _on_disconnect(self, *_: Any) -> None:
        if self.problem is None:
            self._complain("dropped the connection; if this lasts, check mqtt.port and mqtt.tls")

    def _on_publish(self, _client: Client, _user: Any, message_id: int, *_: Any) -> None:
        self._acknowledgements.put(message_id)
        self._wake()

    def _on_message(self, client: Client, _user: Any, message: MQTTMessage) -> None:
        # A retained command would be obeyed again at every reconnection, and a retained value is of unknown age.
        if message.retain or len(message.payload) > LONGEST_MESSAGE:
            return
        if handler := self._handlers.get(message.topic):
            if answer := handler(bytes(message.payload)):
                client.publish(*answer)
        elif len(message.payload) <= LONGEST_COMMAND and self.commands.qsize() < 100:
            _, _, hive, name, _ = message.topic.split("/")
            self.commands.put(Command(hive, name, bytes(message.payload)))
            self._wake()

    def _complain(self, problem: str) -> None:
        problem = "the broker at {}:{} ".format(*self._address) + problem
        if problem != self.problem:
            log.warning("%s. Readings are kept until it answers", problem)
        self.problem = problem
        self._wake()
