"""What the wizard stores: unfinished answers, the team's presets, and matrices."""

import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from builds.recipes import failures
from builds.recipes.hardware import Hardware
from builds.recipes.recipe import Recipe


class Draft(models.Model):
    """One person's answers as they were typed, which need not make a recipe yet."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    format = models.PositiveSmallIntegerField(default=1)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="drafts")
    answers = models.JSONField(default=dict)
    origin = models.CharField(max_length=200, default="")  # where it started, in words
    notes = models.JSONField(default=list)  # the advice that came with its origin
    target_data = models.JSONField(null=True)  # the machine that will use the wheel
    is_unfinished = models.BooleanField(default=False)  # it was edited, and not queued since
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated_at"]

    def __str__(self) -> str:
        return self.origin

    @cached_property
    def target(self) -> Hardware | None:
        return Hardware.model_validate(self.target_data) if self.target_data else None


class TeamPreset(models.Model):
    name = models.SlugField(max_length=100, unique=True, allow_unicode=True)
    title = models.CharField(max_length=80)
    summary = models.CharField(max_length=300, default="")
    recipe_data = models.JSONField()
    jobs = models.PositiveIntegerField(null=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.title

    @cached_property
    def recipe(self) -> Recipe:
        return failures.up_to_date(Recipe.model_validate(self.recipe_data))


class Matrix(models.Model):
    """One submission of several builds. Those that it queued have its key as their `group`."""

    key = models.CharField(max_length=40, unique=True)
    format = models.PositiveSmallIntegerField(default=1)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    recipe_data = models.JSONField()  # what the cells vary
    cells_data = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Matrix {self.key}"

    def get_absolute_url(self) -> str:
        return f"/matrices/{self.key}/"

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.model_validate(self.recipe_data)
