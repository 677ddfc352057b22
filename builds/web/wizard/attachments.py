"""The files that a draft takes: patches, replacement archives and a graph."""

import re

from django.core.files.uploadedfile import UploadedFile

from builds.core.errors import BadInput
from builds.models import Draft
from builds.queueing import uploads
from builds.recipes.parsing import own_code, plain
from builds.web.wizard import drafts
from builds.web.wizard.answers import Answers

OVERRIDE = re.compile(r"overrides\.[0-9]{1,2}")


def attach(draft: Draft, place: str, file: "UploadedFile[bytes]") -> Draft:
    """`place` is patches, graph, or the row of an override, such as overrides.0."""
    name = file.name or "upload"
    if place == "patches":
        patch = {"name": name} | _patch_in(name, file)
        return drafts.change(draft, lambda answers: answers | _with_patch(answers, patch))
    if place != "graph" and not OVERRIDE.fullmatch(place):
        raise BadInput("bad-upload", f"The wizard takes no file as {plain.shown(place)}.")
    upload = uploads.store(name, file.chunks())
    added: Answers = {f"{place}.sha256": upload.sha256, f"{place}.url": ""}
    if place == "graph":
        added = {"graph": upload.model_dump()}
    return drafts.change(draft, lambda answers: answers | added)


def detach(draft: Draft, what: str) -> Draft:
    """`what` is graph, the row of an override, or "patches:" and a patch's name."""

    def without(answers: Answers) -> Answers:
        kept = [one for one in answers.get("patches", ()) if f"patches:{one['name']}" != what]
        gone = [key for key in answers if f"{key}.".startswith(f"{what}.")]
        is_removable = what == "graph" or OVERRIDE.fullmatch(what)
        return answers | {"patches": kept} | dict.fromkeys(gone if is_removable else (), "")

    return drafts.change(draft, without)


def _patch_in(name: str, file: "UploadedFile[bytes]") -> dict[str, str]:
    if (file.size or 0) > own_code.MAX_PATCH_BYTES:
        limit = own_code.MAX_PATCH_BYTES >> 20
        raise BadInput("patch-too-large", f"{name} is larger than a patch's limit of {limit} MiB.")
    if not file.size:
        raise BadInput("upload-empty", f"{name} is empty.")
    return own_code.patch_from_file(file.read())


def _with_patch(answers: Answers, patch: dict[str, str]) -> Answers:
    """A patch of the same name is replaced in its place."""
    patches = answers.get("patches", [])
    replaced = [patch if one["name"] == patch["name"] else one for one in patches]
    try:
        valid = own_code.patches(replaced if patch in replaced else [*patches, patch])
    except plain.InvalidValue as error:
        raise BadInput("bad-patch", error.message) from None
    return {"patches": list(valid)}
