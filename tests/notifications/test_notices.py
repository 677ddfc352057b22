import email
import email.policy
import queue
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from builds.models import Build, Notice, SiteSettings
from builds.models.accounts import new_webhook_secret
from builds.models.notices import build_finished
from builds.notifications import RETRY_AFTER, deliver_soon
from tests.fixtures.surroundings import free_port

pytestmark = pytest.mark.django_db(transaction=True)
PATIENCE = 60


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.put((body, dict(self.headers)))
        self.server.may_answer.wait(PATIENCE)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(transactional_db):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.may_answer, server.status = queue.Queue(), threading.Event(), 200
        server.may_answer.set()
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        SiteSettings(pk=1, webhook_url=server.url).save()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.may_answer.set()
        settle()
        server.shutdown()


@pytest.fixture
def inbox(settings, builder):
    letters = queue.Queue()

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            letters.put(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    smtp = Controller(Handler(), "127.0.0.1", port, server_hostname="test", ready_timeout=PATIENCE)
    smtp.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", port, False
    settings.PUBLIC_URL = "https://builds.example"
    builder.email = "builder@example.org"
    builder.save()
    yield letters
    settle()
    smtp.stop()


def settle():
    for thread in threading.enumerate():
        if thread.name == "notices":
            thread.join(PATIENCE)


def finish(build):
    build_finished.send(Build, build=build)
    settle()


def test_the_owner_gets_one_email_with_the_cause_and_a_link(inbox, recorded_build):
    build = recorded_build("failed", message="The compiler was killed.", remedy="Use fewer jobs.")
    finish(build)
    finish(build)
    letter = inbox.get_nowait()
    assert inbox.empty()
    assert letter["To"] == "builder@example.org"
    assert letter["Subject"] == f"[tfwizard] Build {build.pk} failed: tensorflow 2.15.1"
    for part in ("was killed.", "fewer jobs.", f"https://builds.example/builds/{build.pk}/"):
        assert part in letter.get_content()


def test_no_email_for_a_cancelled_build_or_after_opting_out(inbox, recorded_build, builder_client):
    finish(recorded_build("cancelled"))
    builder_client.post("/account/email/", {"email": "builder@example.org"})
    finish(Build.objects.get(pk=recorded_build().pk))
    assert inbox.empty()


def test_a_mail_server_that_refuses_is_recorded(inbox, recorded_build, settings):
    settings.EMAIL_USE_TLS = True
    finish(recorded_build())
    assert "STARTTLS" in Notice.objects.get().error


def test_the_webhook_is_signed_and_its_text_is_safe_for_slack(receiver, recorded_build):
    build = recorded_build("failed", message="<!channel> a & b")
    finish(build)
    body, headers = receiver.posts.get_nowait()
    payload = Webhook(SiteSettings.current().webhook_secret).verify(body, headers)
    assert "&lt;!channel&gt; a &amp; b" in payload["text"]
    assert (payload["build"]["id"], payload["build"]["state"]) == (build.pk, "failed")
    with pytest.raises(WebhookVerificationError):
        Webhook(new_webhook_secret()).verify(body, headers)


def test_both_channels_trust_the_private_authority(
    company, recorded_build, builder, settings, monkeypatch
):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(company.certificate)
    smtp = Controller(Sink(), "127.0.0.1", free_port(), tls_context=context, ready_timeout=PATIENCE)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", smtp.port, True
    builder.email = "builder@example.org"
    builder.save()
    SiteSettings(pk=1, webhook_url=company.web(tls=True).url).save()
    smtp.start()
    try:
        finish(recorded_build())
        assert Notice.objects.filter(error__contains="CERTIFICATE_VERIFY_FAILED").count() == 2
        monkeypatch.setenv("TFWIZARD_CA_BUNDLE", str(company.authority))
        finish(recorded_build())
        assert Notice.objects.exclude(delivered_at=None).count() == 2
    finally:
        smtp.stop()


def test_a_stalled_receiver_holds_up_neither_the_build_nor_email(receiver, inbox, recorded_build):
    receiver.may_answer.clear()
    build_finished.send(Build, build=recorded_build())
    receiver.posts.get(timeout=PATIENCE)
    inbox.get(timeout=PATIENCE)
    deliver_soon()
    assert Notice.objects.get(channel="webhook").delivered_at is None
    receiver.may_answer.set()
    settle()
    assert Notice.objects.get(channel="webhook").delivered_at
    assert receiver.posts.empty()


def test_a_failing_receiver_is_tried_again_later_with_the_same_id_then_given_up(
    receiver, recorded_build
):
    receiver.status = 503
    finish(recorded_build())
    assert Notice.objects.get().due_at > timezone.now()
    for _ in range(len(RETRY_AFTER) + 2):
        Notice.objects.exclude(due_at=None).update(due_at=timezone.now())
        deliver_soon()
        settle()
    ids = [headers["webhook-id"] for _, headers in receiver.posts.queue]
    assert (len(ids), len(set(ids))) == (1 + len(RETRY_AFTER), 1)
    assert Notice.objects.get().error == "The receiver answered 503."


def test_an_admin_sets_the_webhook_and_sees_its_test_delivered(receiver, client_for, admin):
    SiteSettings.objects.all().delete()
    client = client_for(admin)
    assert "starts with https" in client.post("/admin/settings/", {"webhook_url": "ftp://x"}).text
    client.post("/admin/settings/", {"webhook_url": receiver.url, "test": ""})
    settle()
    secret = SiteSettings.current().webhook_secret
    assert Webhook(secret).verify(*receiver.posts.get_nowait())["type"] == "trial"
    page = client.get("/admin/settings/").text
    assert "Delivered" in page
    assert secret in page
