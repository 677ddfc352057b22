"""A git ref as a cached tree, named by its commit."""

import re
import shutil
import sys
from pathlib import Path

from builds.core.errors import BuildFailure
from builds.worker.fetching import downloads, network
from builds.worker.run_context import RunContext
from builds.worker.running.session import Session
from builds.worker.storage import cache
from builds.worker.tools import conda

COMMIT = re.compile(r"[0-9a-f]{40}")
SCP_STYLE = re.compile(r"[\w.-]+@([\w.-]+):")
# Set in a git hook, these would point every command at the user's own repository.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
NETWORK_TROUBLE = re.compile(r"resolve host|onnect|timed out|early EOF|RPC failed|error: 5\d\d")


def program(context: RunContext) -> str:
    """The machine's own git, or else conda-forge's."""
    if found := shutil.which("git"):
        return found
    message = "This worker has no git, which applies patches and fetches repositories."
    if sys.platform != "win32":  # there, conda's has another layout
        try:
            return str(conda.program("git", "git", context))
        except BuildFailure as failure:
            message += f" {failure.message}"
    raise BuildFailure("missing-tool", message, "Install git on it.")


def checkout(url: str, ref: str, context: RunContext) -> tuple[Path, str]:
    commit = ref if COMMIT.fullmatch(ref) else _resolve(url, ref, context)

    def make(folder: Path) -> None:
        context.print(f"Fetching commit {commit} of {network.without_password(url)}")
        _git(["init", "--quiet"], url, folder, context)
        _git(["fetch", "--quiet", "--depth=1", "--", _address(url), ref], url, folder, context)
        _git(["checkout", "--quiet", commit], url, folder, context)
        (folder / ".git/FETCH_HEAD").unlink()  # it holds the address, perhaps with a password

    return cache.entry("trees", f"git-{commit}", make, context), f"git:{commit}"


def _resolve(url: str, ref: str, context: RunContext) -> str:
    """A branch moves, so ask each time. A bundle's answer serves where nobody can be asked."""
    remembered = cache.key("git", url, ref)
    try:
        listing = _git(["ls-remote", "--", _address(url), ref, f"{ref}^{{}}"], url, None, context)
    except BuildFailure:
        if not (cache.location("git-refs", remembered) / "bundled").exists():
            raise
        commit = (cache.location("git-refs", remembered) / "commit").read_text()
        context.print(f"The repository is unreachable; using the bundled commit {commit}")
        return commit
    refs = {name: commit for commit, name in re.findall(r"(?m)^([0-9a-f]{40})\t(\S+)", listing)}
    tag = f"refs/tags/{ref}"
    for name in (f"{ref}^{{}}", ref, f"{tag}^{{}}", tag, f"refs/heads/{ref}"):
        if name in refs:
            note = cache.entry("git-refs", remembered, lambda folder: None, context)
            (note / "commit").write_text(refs[name])
            return str(refs[name])
    raise BuildFailure(
        "unknown-git-ref",
        f"{network.without_password(url)} has no branch or tag {ref!r}.",
        "Name a branch, a tag, or a commit by all of its 40 digits.",
    )


def _address(url: str) -> str:
    if scp_style := SCP_STYLE.match(url):
        network.allowed_address(f"ssh://{scp_style[1]}/")
        return url
    return network.allowed_address(url)


def _git(arguments: list[str], url: str, folder: Path | None, context: RunContext) -> str:
    inherited = network.client_environment()
    env = {
        **{name: value for name, value in inherited.items() if name not in REPOSITORY_VARIABLES},
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
        "GIT_HTTP_LOW_SPEED_LIMIT": str(downloads.LEAST_BYTES_PER_SECOND),
        "GIT_HTTP_LOW_SPEED_TIME": str(downloads.SPEED_WINDOW_SECONDS),
    }
    with Session(context) as session:
        cwd = str(folder) if folder else None
        status, output = session.capture([program(context), *arguments], env=env, cwd=cwd)
    if status:
        error = network.without_password(output.strip().partition("\n")[0]).rstrip(".")
        transient = bool(NETWORK_TROUBLE.search(output))
        raise downloads.DownloadFailed(url, f"git said {error!r}", transient=transient)
    return output
