from django.urls import include, path

urlpatterns = [
    path("", include("builds.web.service.urls")),
    path("", include("builds.web.urls")),
]
