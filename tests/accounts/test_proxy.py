import pytest

from builds.accounts.proxy import ProxySignInMiddleware, client_address
from builds.core.errors import BadInput
from builds.models import User

pytestmark = pytest.mark.unit

PROXY = "10.1.2.3"


@pytest.fixture
def behind_proxy(monkeypatch, db):
    monkeypatch.setenv("TFWIZARD_PROXY_USER_HEADER", "X-Forwarded-User")
    monkeypatch.setenv("TFWIZARD_TRUSTED_PROXIES", "10.1.2.0/24, ::1")


def visit(client, name, peer=PROXY, **headers):
    return client.get("/account/", REMOTE_ADDR=peer, headers={"X-Forwarded-User": name, **headers})


def test_a_trusted_proxy_signs_a_newcomer_in_as_a_viewer(client, behind_proxy):
    assert visit(client, "Ada@example.org").status_code == 200
    user = User.objects.get()
    assert (user.username, user.email, user.role) == ("ada@example.org",) * 2 + ("viewer",)
    assert not user.has_usable_password()


def test_the_session_follows_the_header(client, behind_proxy, admin):
    assert visit(client, "admin").context["user"] == admin
    assert visit(client, "grace").context["user"].role == "viewer"


def test_the_header_means_nothing_from_another_address(client, behind_proxy, admin):
    assert visit(client, "admin", "192.0.2.1", **{"X-Forwarded-For": PROXY}).status_code == 302


def test_the_header_means_nothing_unless_it_is_set_up(client, admin):
    assert visit(client, "admin", "127.0.0.1").status_code == 302


def test_a_switched_off_account_and_a_doubled_header_are_refused(client, behind_proxy, admin):
    assert visit(client, "admin,grace").status_code == 403
    User.objects.update(is_active=False)
    assert visit(client, "admin").status_code == 403


@pytest.mark.parametrize("proxies", ["", "proxy.example"])
def test_a_header_without_usable_proxies_stops_the_start(monkeypatch, behind_proxy, proxies):
    monkeypatch.setenv("TFWIZARD_TRUSTED_PROXIES", proxies)
    with pytest.raises(BadInput, match="TFWIZARD_TRUSTED_PROXIES"):
        ProxySignInMiddleware(print)


@pytest.mark.parametrize(
    ("peer", "forwarded", "client_is"),
    [
        (PROXY, "198.51.100.1, 192.0.2.5, 10.1.2.9", "192.0.2.5"),
        (f"::ffff:{PROXY}", "192.0.2.5", "192.0.2.5"),
        ("192.0.2.5", "198.51.100.1", "192.0.2.5"),
        (PROXY, "", PROXY),
    ],
)
def test_the_client_is_the_nearest_untrusted_hop(rf, behind_proxy, peer, forwarded, client_is):
    request = rf.get("/", REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded})
    assert client_address(request) == client_is
