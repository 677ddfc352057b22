from django.urls import include, path, re_path

from builds.web.wheels import downloads, listing, page, upload

pages = [
    path("", listing.show, name="list"),
    path("upload/", upload.show, name="upload"),
    path("uploads/<uuid:key>/", upload.labelling, name="labelling"),
    path("<int:pk>/original/<str:filename>", downloads.original, name="original"),
    path("<int:pk>/withdraw", page.withdraw, name="withdraw"),
    path("<int:pk>/delete", page.delete, name="delete"),
    path("<int:pk>/", page.show, name="detail"),
    path("<int:pk>/provenance.json", page.download_provenance, name="provenance"),
    path("<int:pk>/rebuild", page.rebuild, name="rebuild"),
    path("<int:pk>/yank", page.yank, name="yank"),
    path("<int:pk>/pin", page.pin, name="pin"),
]

VARIANT, PROJECT = r"v/(?P<variant>[a-z0-9.]{1,200})", r"(?P<project>[A-Za-z0-9._-]{1,100})"
index = [
    path("simple/", downloads.root, name="root"),
    re_path(rf"^simple/{PROJECT}/$", downloads.project, name="project"),
    re_path(rf"^{VARIANT}/simple/$", downloads.root, name="variant_root"),
    re_path(rf"^{VARIANT}/simple/{PROJECT}/$", downloads.project, name="variant_project"),
    path("files/no-variant/<str:filename>", downloads.no_variant, name="no_variant"),
    path("files/<int:pk>/<str:filename>.whl.metadata", downloads.metadata, name="metadata"),
    path("files/<int:pk>/<str:filename>", downloads.file, name="file"),
    path("wheels/<int:pk>/constraints.txt", downloads.constraints, name="constraints"),
]

urlpatterns = [path("wheels/", include((pages, "wheels"))), path("", include((index, "index")))]
