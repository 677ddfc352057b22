from django.urls import URLPattern, URLResolver, include, path

from builds.web.build_page import log_views, views

app_name = "build"
attempt = [
    path("", views.detail, name="attempt"),
    path("status", views.status, name="attempt_status"),
    path("plan", views.plan, name="plan"),
    path("log", log_views.raw, name="log"),
    path("log/lines", log_views.lines, name="lines"),
    path("log/search", log_views.search, name="search"),
    path("log/first-error", log_views.first_error, name="first_error"),
]
build: list[URLPattern | URLResolver] = [
    path("", views.detail, name="detail"),
    path("status", views.status, name="status"),
    path("cancel", views.cancel, name="cancel"),
    path("retry", views.retry, name="retry"),
    path("reverify", views.reverify, name="reverify"),
    path("apply", views.apply, name="apply"),
    path("pin", views.pin, name="pin"),
    path("script/<slug:form>", views.script, name="script"),
    path("attempts/<int:number>/", include(attempt)),
]
urlpatterns = [path("builds/<int:pk>/", include(build))]
