from django.urls import path

from builds.protocol.messages import PREFIX
from builds.web.service import monitoring, worker_api

ATTEMPT = f"{PREFIX}/builds/<int:build>/attempts/<int:number>"

app_name = "service"
urlpatterns = [
    path("healthz", monitoring.healthz, name="healthz"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("live/builds/<int:pk>", monitoring.follow, name="follow"),
    path(f"{PREFIX}/announce", worker_api.announce, name="announce"),
    path(f"{PREFIX}/builds/<int:build>/claim", worker_api.claim, name="claim"),
    path(f"{ATTEMPT}/beat", worker_api.heartbeat, name="beat"),
    path(f"{ATTEMPT}/log/<int:offset>", worker_api.append_log, name="append_log"),
    path(f"{ATTEMPT}/files/<sha256>/<int:offset>", worker_api.append_file, name="append_file"),
    path(f"{ATTEMPT}/uploads/<sha256>", worker_api.fetch_upload, name="fetch_upload"),
    path(f"{ATTEMPT}/finish", worker_api.finish, name="finish"),
]
