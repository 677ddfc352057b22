"""The machines that run builds."""

from datetime import datetime, timedelta
from functools import cached_property

from django.db import models
from django.utils import timezone

from builds.connections.broker import queue_name
from builds.core.settings import settings
from builds.recipes import abilities
from builds.recipes.facts import WorkerFacts


def silence_limit() -> timedelta:
    """How long a worker or an attempt may stay silent. Every other interval derives from it."""
    return timedelta(seconds=max(settings().lost_after_seconds, 4))


def heard_since() -> datetime:
    return timezone.now() - silence_limit()


class WorkerQuerySet(models.QuerySet["Worker"]):
    def online(self) -> "WorkerQuerySet":
        return self.filter(stopped=False, last_contact_at__gte=heard_since())


class Worker(models.Model):
    key = models.CharField(max_length=64, unique=True)  # SHA-256 of a secret that only it has
    name = models.CharField(max_length=100)
    version = models.CharField(max_length=40, default="")
    platform = models.CharField(max_length=20)
    facts_data = models.JSONField()
    source_roots = models.JSONField(default=list)
    joined_at = models.DateTimeField(default=timezone.now)
    last_contact_at = models.DateTimeField(default=timezone.now)
    stopped = models.BooleanField(default=False)  # it reported a clean shutdown
    cpu_percent = models.FloatField(default=0)  # of the whole machine, up to 100
    memory_used_bytes = models.BigIntegerField(default=0)
    disk_use = models.JSONField(default=dict)  # bytes by kind: workspaces, caches

    objects = WorkerQuerySet.as_manager()

    class Meta:
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def facts(self) -> WorkerFacts:
        return WorkerFacts.model_validate(self.facts_data)

    @property
    def is_online(self) -> bool:
        return not self.stopped and self.last_contact_at >= heard_since()

    @property
    def is_outdated(self) -> bool:
        return abilities.is_outdated(self.facts)

    @property
    def queue(self) -> str:
        return queue_name(self.key)
