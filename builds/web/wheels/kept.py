"""What the pages say of a build whose files are kept out of the index."""

from dataclasses import dataclass
from datetime import datetime

from builds.artifacts import store
from builds.models import Build, State, User


@dataclass(frozen=True)
class Kept:
    build: Build
    may_reverify: bool
    until: datetime | None  # when retention takes the first of them


def of(build: Build | None, user: User) -> Kept | None:
    if build is None or build.state == State.SUCCEEDED:
        return None
    files = list(build.artifacts.only("build", "created_at", "published"))
    if not files or any(file.published for file in files):
        return None
    is_own = user.can_build and (user.is_admin or user.pk == build.owner_id)
    until = min(filter(None, map(store.removal_date, files)), default=None)
    return Kept(build, is_own and not build.is_active, until)
