import pytest

from beepi.errors import BeepiError
from beepi.training.dataset import data_folder
from tests.rigs import Broker, Subscriber, unavailable


@pytest.fixture(scope="session")
def data():
    try:
        return data_folder()
    except BeepiError as error:
        unavailable(str(error))


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as subscribed:
        yield subscribed
