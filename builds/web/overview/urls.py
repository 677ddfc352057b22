from django.urls import path

from builds.web.overview import compare, dashboard, history

app_name = "overview"
urlpatterns = [
    path("", dashboard.show, name="dashboard"),
    path("history/", history.show, name="history"),
    path("history/compare/", compare.show, name="compare"),
]
