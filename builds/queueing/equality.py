"""Finds a build that makes another needless: one with the same recipe and the same source."""

import os
import re
import subprocess

from django.db.models import Exists, OuterRef, Q

from builds.accounts import recipe_secrets
from builds.core.settings import settings
from builds.models import Artifact, Build, State
from builds.models.builds import ACTIVE
from builds.recipes import source_roots
from builds.recipes.recipe import FolderSource, GitSource, Recipe

ASK_GIT_SECONDS = 5


def equal_build(recipe: Recipe, *, ask_git: bool = True) -> Build | None:
    """The newest that has its files on offer, or else one that is on its way."""
    offered = Artifact.objects.filter(build=OuterRef("pk"), published=True, yanked=False)
    alike = Build.objects.filter(
        digest=recipe_secrets.hidden(recipe).digest, until="publish"
    ).filter(
        Q(Exists(offered), state=State.SUCCEEDED) | Q(state__in=ACTIVE, cancel_requested=False)
    )
    if isinstance(recipe.source, GitSource | FolderSource) and alike.exists():
        # A branch or a folder may have changed. A build that has yet to read it sees it as it is.
        has_files = Exists(Artifact.objects.filter(build=OuterRef("pk")))  # it is only verified
        same_source = Q(~has_files, state=State.QUEUED, pinned_source="")
        if ask_git and (commit := _commit(recipe)):
            same_source |= Q(source=f"git:{commit}")
        alike = alike.filter(same_source)
    return alike.filter(state=State.SUCCEEDED).first() or alike.first()


def _commit(recipe: Recipe) -> str | None:
    """What the ref names now, if the server can find out. If not, nothing counts as equal."""
    if not isinstance(source := recipe.source, GitSource):
        return None
    if re.fullmatch(r"[0-9a-f]{40}", source.ref):
        return source.ref
    is_remote = source_roots.REMOTE.match(source.git)
    if (is_remote and settings().registries_only) or source_roots.outside(
        recipe, source_roots.configured()
    ):
        return None
    # In git's own order. An annotated tag names its commit only once it is peeled.
    names = [f"{kind}{source.ref}" for kind in ("", "refs/tags/", "refs/heads/")]
    names = [form for name in names for form in (f"{name}^{{}}", name)]
    env = {name: value for name, value in os.environ.items() if not name.startswith("TFWIZARD_")}
    try:
        listing = subprocess.run(
            ["git", "ls-remote", "--", source.git, *names],
            env={**env, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ASK_GIT_SECONDS,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return None
    commits = {name: commit for commit, name in re.findall(r"(?m)^(\w+)\t(.+)$", listing)}
    return next((commits[name] for name in names if name in commits), None)
