from tests.service.conftest import join, own_data, running, shared_broker, submit  # noqa: F401
