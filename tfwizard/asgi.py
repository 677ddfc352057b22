import os

import django
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase


class OneThreadHandler(ASGIHandler):
    """Runs the middleware and the view in one call, as all of them are synchronous.

    Django would cross between the event loop and a thread for each hook of each middleware, and
    beside a compile every crossing waits for a core.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tfwizard.settings")
django.setup(set_prefix=False)

from tfwizard.serving.gateway import Gateway  # noqa: E402

application = Gateway(OneThreadHandler())
