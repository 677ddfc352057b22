import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tfwizard.settings")
django_application = get_asgi_application()

from tfwizard.gateway import Gateway  # noqa: E402 (it imports models)

application = Gateway(django_application)
