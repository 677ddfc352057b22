import pytest
from django.test import Client

from tests.fixtures.api import Api

pytestmark = pytest.mark.unit


def test_a_token_is_issued_used_and_revoked(api):
    issued = api("POST /tokens", {"name": "ci", "scope": "read"}, status=201)
    reader = Api(issued["secret"])
    assert reader("GET /me")["username"] == "builder"
    assert "scope api" in reader("PATCH /me", {"email": "a@example.org"}, status=403)["message"]
    api(f"DELETE /tokens/{issued['token']['id']}", status=204)
    assert reader("GET /me", status=401)["code"] == "no-token"


def test_only_an_admin_makes_a_workers_token_or_touches_anothers(api, api_for, admin):
    wanted, boss = {"name": "gpu box", "scope": "worker"}, api_for(admin)
    api("POST /tokens", wanted, status=403)
    token = boss("POST /tokens", wanted, status=201)["token"]
    assert token not in api("GET /tokens") and token in boss("GET /tokens")
    api(f"DELETE /tokens/{token['id']}", status=404)


def test_a_session_needs_the_csrf_header_to_change_anything(builder):
    client = Client(enforce_csrf_checks=True)
    client.force_login(builder)
    client.get("/account/")

    def change(**headers):
        body = {"email": "b@example.org"}
        return client.patch("/api/v1/me", body, "application/json", headers=headers)

    assert client.get("/api/v1/me").status_code == 200
    assert change().status_code == 403
    assert change(x_csrftoken=client.cookies["csrftoken"].value).json()["email"] == "b@example.org"


def test_an_admin_invites_and_changes_people(api_for, admin, builder, client):
    boss = api_for(admin)
    link = boss("POST /invitations", {"role": "viewer"}, status=201)["url"]
    assert client.get(link).status_code == 200
    (invitation,) = boss("GET /invitations")
    boss(f"DELETE /invitations/{invitation['id']}", status=204)
    assert client.get(link).status_code == 410

    assert boss(f"PATCH /people/{builder.pk}", {"role": "viewer"})["role"] == "viewer"
    boss(f"PATCH /people/{admin.pk}", {"is_active": False}, status=403)
    client.post(boss(f"POST /people/{builder.pk}/sign-in-link", status=201)["url"])
    assert client.get("/api/v1/me").json()["username"] == "builder"


def test_settings_change_one_at_a_time_and_are_validated(api_for, admin):
    boss = api_for(admin)
    boss("PATCH /settings", {"anonymous_downloads": True})
    problem = boss("PATCH /settings", {"webhook_url": "ftp://x"}, status=400)
    assert list(problem["fields"]) == ["webhook_url"]
    boss("PATCH /settings", {"webhook_url": "http://127.0.0.1:9/hook"})
    assert boss("GET /settings")["anonymous_downloads"]


def test_disk_use_is_given_and_shown(api_for, admin, client_for, recorded_worker):
    recorded_worker(disk_use={"caches": 3 * 2**30})
    assert api_for(admin)("GET /disk")["by_kind"]["database"] > 0
    assert "Caches 3.0\xa0GB" in client_for(admin).get("/admin/disk/").text
