import pytest
import trustme
from kombu.exceptions import OperationalError

from builds import broker
from builds.errors import BuildFailure
from tests.fixtures.service import Command
from tests.fixtures.surroundings import free_port
from tfwizard import private_broker


def test_a_wrong_password_is_named_and_not_shown(shared_broker):
    with pytest.raises(BuildFailure, match="password") as failure:
        broker.require_reachable(shared_broker.url.replace(shared_broker.password, "mistyped"))
    assert "mistyped" not in str(failure.value)


def test_celery_checks_the_brokers_certificate(tmp_path, monkeypatch):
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
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        connect()
    finally:
        server.stop()
