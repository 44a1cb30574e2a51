from tests.conftest import broker, camera, data, link, subscriber  # noqa: F401
