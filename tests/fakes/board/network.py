"""A radio that joins one network."""

STA_IF = 0
_joined = []


class WLAN:
    def __init__(self, interface):
        pass

    def active(self, state):
        pass

    def connect(self, ssid, password):
        if (ssid, password) == ("apiary", "wifi-secret"):
            _joined.append(ssid)

    def isconnected(self):
        return bool(_joined)
