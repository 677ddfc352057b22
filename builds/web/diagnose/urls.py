from django.urls import path

from builds.web.diagnose import views

app_name = "diagnose"
urlpatterns = [path("diagnose/", views.start, name="start")]
