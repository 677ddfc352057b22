from django.urls import path

from builds.web.accounts import account, disk, people, server, sign_in

app_name = "accounts"
urlpatterns = [
    path("sign-in/", sign_in.sign_in, name="sign_in"),
    path("sign-in/<slug:secret>/", sign_in.link, name="link"),
    path("join/<slug:secret>/", sign_in.join, name="join"),
    path("sign-out/", sign_in.sign_out, name="sign_out"),
    path("account/", account.show, name="account"),
    path("account/email/", account.save_profile, name="profile"),
    path("account/password/", account.set_password, name="password"),
    path("account/tokens/", account.issue_token, name="issue_token"),
    path("account/tokens/<int:pk>/revoke/", account.revoke_token, name="revoke_token"),
    path("account/finished/", account.just_finished, name="finished"),
    path("admin/people/", people.show, name="people"),
    path("admin/people/<int:pk>/", people.change, name="change_person"),
    path("admin/people/<int:pk>/link/", people.make_link, name="make_link"),
    path("admin/people/invite/", people.invite, name="invite"),
    path("admin/people/invitations/<int:pk>/withdraw/", people.withdraw, name="withdraw"),
    path("admin/people/links/<int:pk>/withdraw/", people.withdraw_link, name="withdraw_link"),
    path("admin/tokens/", server.all_tokens, name="tokens"),
    path("admin/tokens/<int:pk>/revoke/", server.revoke_token, name="revoke_any_token"),
    path("admin/settings/", server.site_settings, name="settings"),
    path("admin/disk/", disk.show, name="disk"),
]
