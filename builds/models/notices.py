from django.db import models
from django.dispatch import Signal
from django.utils import timezone

from builds.models.artifacts import TrialReport
from builds.models.builds import Build


class Channel(models.TextChoices):
    EMAIL = "email"
    WEBHOOK = "webhook"


class Notice(models.Model):
    """A notification of a finished build or a failed wheel, stored so that it survives a restart.

    One with neither is a test of the webhook.
    """

    build = models.ForeignKey(Build, models.CASCADE, null=True, related_name="+")
    report = models.ForeignKey(TrialReport, models.CASCADE, null=True, related_name="+")
    channel = models.CharField(max_length=10, choices=Channel)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)  # None: done
    tries = models.PositiveIntegerField(default=0)
    delivered_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=300, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["build", "channel"], name="notice_once")]

    def __str__(self) -> str:
        return f"{self.channel} for build {self.build_id}"


# Sent once, with `build`, after its final state is committed. A receiver that raises is logged.
build_finished = Signal()
# Sent with `report`, once a later verification has taken a wheel out of the index.
wheel_failed = Signal()
