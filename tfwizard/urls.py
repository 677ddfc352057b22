from django.urls import include, path

urlpatterns = [
    path("", include("builds.web.service.urls")),
    path("", include("builds.web.urls")),
]
handler500 = "builds.web.errors.server_error"
