"""Django's settings, from the TFWIZARD_* variables that docs/settings.md lists."""

import socket
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from csp.constants import NONE, SELF

from builds.core.errors import BadInput
from builds.core.folders import private_data_folder
from builds.core.hashing import sha256_of, sha256_of_file
from builds.core.keys import kept_secret
from builds.core.settings import settings

PACKAGE = Path(__file__).resolve().parent
# The wheel carries these folders inside the package; a checkout has them at its top.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DATA = private_data_folder()
try:
    SECRET_KEY = settings().secret_key or kept_secret(DATA / "secret-key")
except OSError as error:
    raise BadInput(
        "bad-data-folder",
        f"The data folder {DATA} cannot be used: {error.strerror}.",
        "Set TFWIZARD_DATA to a folder that you can write to.",
    ) from None

DEBUG = False
ROOT_URLCONF = "tfwizard.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_I18N = False
TIME_ZONE = settings().time_zone

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "csp",
    "builds",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "builds.web.errors.limit_addresses",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "builds.accounts.proxy.ProxySignInMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATICFILES_DIRS = [ASSETS / "static"]
# One hash of all the files, as a folder in their address. Unlike hashes in file names, it needs
# no collectstatic, and it also covers the modules that a script imports.
_static = sorted(file for file in STATICFILES_DIRS[0].rglob("*") if file.is_file())
_hashes = [version("django-htmx"), *(file.name + sha256_of_file(file) for file in _static)]
STATIC_URL = f"/static/{sha256_of(''.join(_hashes))[:12]}/"


def _database(url: str) -> dict[str, Any]:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA / "tfwizard.sqlite3",
            "TEST": {"NAME": DATA / "test.sqlite3"},  # threads cannot share one in memory
            # A deferred transaction that starts writing fails at once, whatever the timeout.
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;",
            },
        }
    if url.startswith(("postgres://", "postgresql://")) and find_spec("psycopg"):
        with suppress(ValueError):
            database = dj_database_url.parse(url)
            return {**database, "OPTIONS": {"connect_timeout": 5, **database.get("OPTIONS", {})}}
    raise BadInput(
        "bad-setting",
        "TFWIZARD_DATABASE_URL cannot be used.",
        "Install tfwizard[postgres] and write postgresql://USER:PASSWORD@HOST/NAME, with special "
        "characters percent-encoded. Or leave it unset, for SQLite.",
    )


DATABASES = {"default": _database(settings().database_url)}

# The address that people use, for links in mail and in pip's install lines. It may be empty.
PUBLIC_URL = settings().url
BROKER_URL = settings().broker_url

_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", socket.gethostname().lower()]
ALLOWED_HOSTS += settings().allowed_hosts
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    # Health checks and workers on the private network reach the server behind its proxy.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$", r"^worker/"]
    # Browsers remember this for a year, so it reaches other hosts only when that is asked for.
    SECURE_HSTS_SECONDS = 0 if settings().hsts == "off" else 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = settings().hsts in ("subdomains", "preload")
    SECURE_HSTS_PRELOAD = settings().hsts == "preload"
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W005", "security.W021"]

# Cookies ignore ports, and other Django sites on localhost use the default names.
SESSION_COOKIE_NAME = "tfwizard_session"

AUTH_USER_MODEL = "builds.User"
CSRF_FAILURE_VIEW = "builds.web.errors.csrf_failure"
LOGIN_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# A form or JSON body. A recipe with its patches fits several times over.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20

EMAIL_HOST = settings().email_host  # empty: no mail is sent
EMAIL_PORT = settings().email_port
EMAIL_HOST_USER = settings().email_user
EMAIL_HOST_PASSWORD = settings().email_password
EMAIL_USE_TLS = settings().email_security == "starttls"
EMAIL_USE_SSL = settings().email_security == "tls"
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = settings().email_from or f"tfwizard@{_public.hostname or 'localhost'}"

# With DEBUG off, Django would send errors only by mail.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["repeats"]}
    },
    "root": {"handlers": ["console"], "level": "INFO" if settings().verbose else "WARNING"},
    "filters": {
        "repeats": {"()": "builds.core.log_filter.Repeats"},
        "unintended": {
            "()": "django.utils.log.CallbackFilter",
            # "Not ready" and "disk full" are answers, which the client reports.
            "callback": lambda record: getattr(record, "status_code", 0) not in (503, 507),
        },
    },
    "loggers": {"django.request": {"level": "ERROR", "filters": ["unintended"]}},
}
