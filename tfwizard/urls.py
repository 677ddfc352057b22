from django.urls import include, path

urlpatterns = [
    path("", include("builds.web.urls")),
]
