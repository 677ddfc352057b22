from django.urls import include, path

urlpatterns = [
    path("", include("builds.web.accounts.urls")),
    path("", include("builds.web.overview.urls")),
    path("", include("builds.web.wizard.urls")),
    path("", include("builds.web.build_page.urls")),
    path("", include("builds.web.diagnose.urls")),
    path("", include("builds.web.wheels.urls")),
    path("", include("builds.web.api.urls")),
]
