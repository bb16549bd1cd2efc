"""Django's settings. They read the home and the environment, and change nothing."""

import os
import zlib
from importlib.util import find_spec
from pathlib import Path

from config.database_url import database_settings
from config.home import Home
from config.logs import logging_settings
from config.public import PublicAddress

_ROOT = Path(__file__).resolve().parent.parent
# A wheel carries the templates and static files inside this package.
ASSETS = _ROOT if (_ROOT / "manage.py").exists() else _ROOT / "config" / "assets"

_home = Home.from_environment()
_embedded = _home.addresses()
HOME = _home.folder
INBOX = _home.inbox
SECRET_KEY = os.environ.get("SPLITDECK_SECRET_KEY") or _home.secret_key()

IS_SHARED = bool(os.environ.get("DATABASE_URL"))  # processes with other homes may be part of this console
WAREHOUSE_URL = ""
if _database_url := os.environ.get("DATABASE_URL"):
    _database = database_settings(_database_url)
elif _embedded:
    _database = database_settings(_embedded.postgres_url("splitdeck", "splitdeck"))
    WAREHOUSE_URL = _embedded.postgres_url("warehouse", "warehouse")
else:  # no server listens there, but tools that need only the models still work
    _database = {"NAME": "splitdeck", "HOST": str(HOME)}
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True} | _database
}
RQ_QUEUES = {
    "default": {
        "URL": os.environ.get("REDIS_URL") or (_embedded.valkey_url if _embedded else f"unix://{HOME}/none"),
        "SERIALIZER": "rq.serializers.JSONSerializer",
        "DEFAULT_TIMEOUT": -1,
    }
}

_public = PublicAddress.read(os.environ)
PUBLIC_URL, TRUSTED_PROXIES = _public.url, _public.proxies
ALLOWED_HOSTS = ["127.0.0.1", "localhost", *filter(None, [_public.host])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # `behind_proxy` overwrites what strangers send
if _public.is_encrypted:
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_cotton",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "console",
    "connections",
    "runs",
    "integrations",
    "batches",
    "dtp",
    "replication",
    "pipelines",
    "api",
    "operations",
]
MIDDLEWARE = [
    "operations.probes.answering_probes",
    "config.public.behind_proxy",
    "console.headers.protective_headers",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "console.middleware.LoginRequiredMiddleware",
    "console.access.enforcing.RulesMiddleware",
    "console.middleware.naming_the_author",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "config.urls"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # the integration editor sends six for each of up to 1,600 columns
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
                "console.access.enforcing.rights_in_templates",
            ]
        },
    }
]
# For the rows and cards of long runs, which a poll would otherwise draw again each second.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 3000}}}
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static", Path(str(getattr(find_spec("ninja"), "origin", ""))).parent / "static"]
WHITENOISE_USE_FINDERS = True
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

AUTHENTICATION_BACKENDS = ["console.access.throttle.ThrottledBackend"]
LOGIN_URL = "console:login"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS: list[dict[str, object]] = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
# Browsers share cookies among the ports of a host, so each console names its own.
_home_tag = f"{zlib.crc32(PUBLIC_URL.encode() or bytes(HOME)):08x}"
SESSION_COOKIE_NAME = f"splitdeck_session_{_home_tag}"
CSRF_COOKIE_NAME = f"splitdeck_csrf_{_home_tag}"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

LOGGING = logging_settings()
METRICS_TOKEN = os.environ.get("SPLITDECK_METRICS_TOKEN", "")
