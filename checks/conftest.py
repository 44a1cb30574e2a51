from tests.conftest import broker, data, subscriber  # noqa: F401
