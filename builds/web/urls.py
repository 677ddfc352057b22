from django.urls import include, path

urlpatterns = [
    path("", include("builds.web.accounts.urls")),
]
