import pytest
import trustme
from kombu.exceptions import OperationalError

from builds.connections import broker
from builds.core.errors import ServiceError
from tests.fixtures.service import Command
from tests.fixtures.surroundings import free_port
from tfwizard.launcher import private_broker


def test_a_wrong_password_is_named_and_not_shown(shared_broker):
    with pytest.raises(ServiceError, match="password") as failure:
        broker.require_reachable(shared_broker.url.replace(shared_broker.password, "mistyped"))
    assert "mistyped" not in str(failure.value)


@pytest.mark.parametrize("name", ["BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"])
def test_another_programs_celery_settings_are_ignored(shared_broker, monkeypatch, name):
    monkeypatch.setenv(f"CELERY_{name}", f"redis://127.0.0.1:{free_port()}/0")
    app = broker.celery_app(shared_broker.url)
    for connection in (app.connection_for_read(), app.connection_for_write()):
        with connection:
            connection.ensure_connection(max_retries=0)


@pytest.mark.parametrize("setting", ["SSL_CERT_FILE", "TFWIZARD_CA_BUNDLE"])
def test_celery_checks_the_brokers_certificate(tmp_path, monkeypatch, setting):
    authority, port, pem = trustme.CA(), free_port(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    argv = [private_broker.program(), "--bind", "127.0.0.1", "--port", 0, "--tls-port", port]
    argv += ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    server = Command([*argv, "--save", ""], {}, tmp_path / "output", cwd=tmp_path)

    def connect():
        with broker.celery_app(f"rediss://127.0.0.1:{port}/0").connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    try:
        server.wait_for("Ready to accept connections")
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            connect()
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv(setting, str(tmp_path / "authority.pem"))
        connect()
        broker.require_reachable(f"rediss://127.0.0.1:{port}/0")
    finally:
        server.stop()
