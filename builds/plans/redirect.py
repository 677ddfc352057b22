"""Points a Bazel dependency at a local archive, wherever a source tree declares it.

    redirect.py TREE NAME ARCHIVE STRIP_PREFIX

Only the address, checksum and prefix change, so TensorFlow's BUILD file and patches still apply.
If the tree holds tfwizard_override.bzl, WORKSPACE is also made to call that.
Plans run this with the build's own Python, which may be 2.7.
"""

# ruff: noqa: UP020, UP031, PTH100, PTH107, PTH110, PTH114, PTH118, PTH119, PTH120, PTH123

import difflib
import hashlib
import io
import json
import os
import re
import shutil
import sys
import tarfile
import zipfile

TOKEN = re.compile(
    r'"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\''
    r"|#.*|\w*archive\s*\(|\w+|\S"
)
REPLACED = ("url", "urls", "sha256", "integrity", "strip_prefix", "type")
# Bazel knows an archive's type by its suffix, which an upload does not have.
SUFFIXES = {b"\x1f\x8b": ".tar.gz", b"PK": ".zip", b"BZ": ".tar.bz2", b"\xfd7": ".tar.xz"}
GUARD = "tfwizard_override"
LOADED = re.compile(r"""(?m)^load\(\s*["']@([\w.-]+)//""")


def calls(text):
    # type: (str) -> list[dict[str, tuple[int, int]]]
    """Where each argument of each call of an archive rule starts and ends, its comma included."""
    found = []  # type: list[dict[str, tuple[int, int]]]
    depth, key = 0, ""
    for token in TOKEN.finditer(text if "url" in text else ""):
        word = token.group()
        if not depth:
            if word != "(" and word.endswith("(") and word[0] not in "#\"'":
                found.append({})
                depth, key = 1, ""
            continue
        if word[0] == "#":
            continue
        depth += (word[-1] in "([{") - (word[-1] in ")]}")
        if depth:
            key = key or word
            found[-1][key] = (found[-1].get(key, token.span())[0], token.end())
            key = "" if (depth, word) == (1, ",") else key
    return [call for call in found if "name" in call and ("url" in call or "urls" in call)]


def name_of(call, text, path):
    # type: (dict[str, tuple[int, int]], str, str) -> str
    written = re.match(r"""name\s*=\s*["'](.+?)["']""", text[slice(*call["name"])])
    if written:
        return written.group(1)
    # LLVM is the one archive whose name its caller passes in.
    return "llvm-raw" if os.path.basename(os.path.dirname(path)) == "llvm" else ""


def bazel_files(tree):
    # type: (str) -> list[tuple[str, str]]
    found = []
    for folder, _, names in os.walk(tree):
        for name in names:
            path = os.path.join(folder, name)
            if re.match(r"WORKSPACE|.*\.bzl$", name) and not os.path.islink(path):
                with io.open(path, encoding="latin-1", newline="") as file:
                    found.append((path, file.read()))
    return sorted(found)


def declared_names(tree):
    # type: (str) -> frozenset[str]
    """With those that the tree only loads from, as a dependency declares them."""
    files = bazel_files(tree)
    names = {name_of(call, text, path) for path, text in files for call in calls(text)}
    names.update(name for _, text in files for name in LOADED.findall(text))
    return frozenset(names - {"", "bazel_tools", "org_tensorflow"})


def unknown_name(name, known):
    # type: (str, frozenset[str]) -> str
    near = [other for other in sorted(known) if name.lower() in other.lower()]
    near = near or difflib.get_close_matches(name, sorted(known))
    hint = " Did you mean %s?" % " or ".join(near[:3]) if near else ""
    return "This source declares no archive named %s.%s" % (name, hint)


def redirected(call, text, url, sha256, prefix):
    # type: (dict[str, tuple[int, int]], str, str, str, str) -> str
    # TensorFlow's rule insists on two addresses.
    values = [("url", url) if "url" in call else ("urls", [url, url])]  # type: list[tuple[str, object]]
    values += [("sha256", sha256), ("strip_prefix", prefix)]
    new = " ".join("%s = %s," % (key, json.dumps(value)) for key, value in values)
    for start, end in sorted((call[key] for key in REPLACED if key in call), reverse=True):
        text, new = text[:start] + new + text[end:], ""
    return text


def section_ends(text):
    # type: (str) -> list[int]
    """Where each load starts that follows a statement of another kind."""
    found, depth, after_load = [], 0, False
    for token in TOKEN.finditer(text):
        word = token.group()
        if word[0] == "#":
            continue
        if not depth and text[token.start() - 1 : token.start()] in ("", "\n"):
            if word == "load" and not after_load:
                found.append(token.start())
            after_load = word == "load"
        depth += (word[-1] in "([{") - (word[-1] in ")]}")
    return found


def guarded(text, details):
    # type: (str, tuple[str, ...]) -> str
    """The first section needs no call: it holds only the tree's own declarations."""
    call = "%s(%s" % (GUARD, ", ".join(json.dumps(each) for each in details))
    load = 'load("//:%s.bzl", "%s")\n' % (GUARD, GUARD)
    text += "\n"
    ends = section_ends(text) or [len(text)]
    for end in reversed(ends[1:]):
        text = text[:end] + call + ")\n" + text[end:]
    if load not in text:
        text = text[: ends[0]] + load + text[ends[0] :]
    return text + call + ", last = True)\n"


def with_suffix(archive):
    # type: (str) -> str
    with open(archive, "rb") as file:
        suffix = SUFFIXES.get(file.read(2), ".tar")
    shutil.copyfile(archive, archive + suffix)
    return archive + suffix


def holds(archive, prefix):
    # type: (str, str) -> bool
    folder = (prefix.strip("/") + "/").lstrip("/")
    if archive.endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            return any(name.startswith(folder) for name in zipped.namelist())
    if archive.endswith(".xz") and sys.version_info[0] < 3:
        return True  # only Bazel can tell
    with tarfile.open(archive) as tar:
        return any(re.sub(r"^\./", "", member.name).startswith(folder) for member in tar)


def checksum(archive):
    # type: (str) -> str
    digest = hashlib.sha256()
    with open(archive, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def main(tree, name, archive, prefix):
    # type: (str, str, str, str) -> str | None
    known = declared_names(tree)
    if name not in known:
        return "error: " + unknown_name(name, known)
    archive = os.path.abspath(with_suffix(archive))
    try:
        if not holds(archive, prefix):
            return "error: The archive for %s has nothing under %r." % (name, prefix)
    except (tarfile.TarError, zipfile.BadZipfile, EOFError):
        return "error: The file for %s is not a tar or zip archive." % name
    sha256 = checksum(archive)
    address = archive.replace(os.sep, "/").lstrip("/")
    url = "file:///" + re.sub("[ %#?]", lambda odd: "%%%02X" % ord(odd.group()), address)
    has_guard = os.path.exists(os.path.join(tree, GUARD + ".bzl"))
    changed = []
    for path, original in bazel_files(tree):
        text = original
        for call in reversed(calls(original)):
            if name_of(call, original, path) == name:
                text = redirected(call, text, url, sha256, prefix)
        if has_guard and path == os.path.join(tree, "WORKSPACE"):
            text = guarded(text, (name, url, sha256, prefix))
        if text != original:
            os.remove(path)  # it may be a hard link to the cached source
            with io.open(path, "w", encoding="latin-1", newline="") as file:
                file.write(text)
            changed.append(os.path.relpath(path, tree))
    if not changed:
        return "error: %s is not declared as an archive, so only a patch can change it." % name
    print("%s: %s now comes from %s" % (", ".join(changed), name, url))
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
