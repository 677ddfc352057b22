from django.urls import path

from builds.web.accounts import sign_in

app_name = "accounts"
urlpatterns = [
    path("sign-in/", sign_in.sign_in, name="sign_in"),
    path("sign-in/<slug:secret>/", sign_in.link, name="link"),
    path("join/<slug:secret>/", sign_in.join, name="join"),
    path("sign-out/", sign_in.sign_out, name="sign_out"),
]
