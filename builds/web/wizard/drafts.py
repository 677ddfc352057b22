"""Making and changing drafts."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone

from builds.accounts.access import signed_in
from builds.models import Draft, User
from builds.recipes.hardware import Hardware
from builds.web.wizard import answers as answering
from builds.web.wizard.answers import OFF, ON, Answers

KEPT_FOR = timedelta(days=90)
KEPT_FINISHED = 100
# Far above what the validator takes, so a text that is cut here is still refused there.
LONGEST_ANSWER = 250_000
# The value of "Other…". It also leads the text typed for it, which then stays in its box even
# when it spells one of the options.
OTHER = " "


def begin(
    owner: User,
    answers: Answers,
    origin: str,
    notes: Sequence[str] = (),
    target: Hardware | None = None,
) -> Draft:
    mine = Draft.objects.filter(owner=owner)
    mine.filter(updated_at__lt=timezone.now() - KEPT_FOR).delete()
    surplus = mine.filter(is_unfinished=False).values_list("pk", flat=True)[KEPT_FINISHED:]
    mine.filter(pk__in=list(surplus)).delete()
    return Draft.objects.create(
        owner=owner,
        answers=answers,
        origin=origin[:200],
        notes=list(notes),
        target_data=target and target.model_dump(mode="json"),
    )


def own(request: HttpRequest, key: UUID) -> Draft:
    return get_object_or_404(Draft, pk=key, owner=signed_in(request))


@transaction.atomic
def change(draft: Draft, edit: Callable[[Answers], Answers]) -> Draft:
    """Edits the answers as they are now, which another tab may have changed meanwhile."""
    row = Draft.objects.filter(pk=draft.pk)
    before = row.select_for_update().get().answers
    answers = {key: value for key, value in edit(before).items() if value}
    if answers != before:
        row.update(answers=answers, is_unfinished=True, updated_at=timezone.now())
    return row.get()


def edited_in(form: QueryDict) -> Answers:
    """Only the answers that were changed on the page, so that an old tab undoes nothing."""
    edited = {}
    for name in form:
        key = name.removeprefix("shown:")
        if key != name and (answering.is_switch(key) or key in answering.TEXTS):
            value, shown = _posted(form, key), _text(form, name)
            # An answer that is not among the options is shown under "Other…" from the start.
            is_as_shown = value == shown or (shown and value == OTHER + shown)
            if not is_as_shown or key in form.getlist("touched"):
                edited[key] = value
    return edited


def _posted(form: QueryDict, key: str) -> str:
    if answering.is_switch(key):
        return ON if key in form else OFF
    value = _text(form, key)
    return OTHER + _text(form, f"other:{key}").lstrip() if value == OTHER else value


def _text(form: QueryDict, name: str) -> str:
    # PostgreSQL cannot store a NUL.
    return form.get(name, "")[:LONGEST_ANSWER].replace("\r\n", "\n").replace("\0", "\ufffd")
