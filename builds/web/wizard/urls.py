from django.urls import path

from builds.web.wizard import grid, machine, review, start, steps, tested

app_name = "wizard"
urlpatterns = [
    path("new/", start.show, name="start"),
    path("new/blank/", start.blank, name="blank"),
    path("new/preset/<str:name>/", start.from_preset, name="from_preset"),
    path("new/preset/<str:name>/remove/", start.remove_preset, name="remove_preset"),
    path("new/build/<int:pk>/", start.from_build, name="from_build"),
    path("new/import/", start.from_file, name="import"),
    path("new/machine/", machine.describe, name="machine"),
    path("new/<uuid:key>/advice/", machine.advice, name="advice"),
    path("new/<uuid:key>/review/", review.show, name="review"),
    path("new/<uuid:key>/export/<str:form>/", review.download, name="export"),
    path("new/<uuid:key>/matrix/", grid.choose, name="new_matrix"),
    path("new/<uuid:key>/discard/", start.discard, name="discard"),
    path("new/<uuid:key>/<str:step>/", steps.show, name="step"),
    path("matrices/<str:key>/", grid.show, name="matrix"),
    path("tested/", tested.show, name="tested"),
    path("tested/<str:table>/<str:version>/", tested.use, name="from_tested"),
    path("tested/<str:table>/<str:version>/recipe.toml", tested.download, name="tested_recipe"),
]
