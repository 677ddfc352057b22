"""Executes the steps that bring and write files. They run outside the sandbox."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from builds.core.errors import BuildFailure
from builds.plans.steps import Edit, Fetch, Write, expand
from builds.worker.fetching import archives, downloads, git, network
from builds.worker.run_context import RunContext
from builds.worker.source import edits
from builds.worker.storage import cache

FOLDER_ROOTS = ("SRC", "WORK", "TOOLS", "OUT")


class Files:
    """`host` says where each root is on this machine, and `seen` how the build sees it."""

    def __init__(
        self, host: Mapping[str, str], seen: Mapping[str, str], context: RunContext
    ) -> None:
        self.host = {"DEBIAN_MIRROR": network.debian_mirror() or "", **host}
        self.seen = seen
        self.context = context

    def execute(self, step: Fetch | Write | Edit) -> None:
        match step:
            case Fetch():
                self.fetch(step)
            case Write():
                path = self.write(step.path, step.content, append=step.append)
                if step.executable:
                    path.chmod(0o755)
            case Edit():
                edit = step.model_copy(
                    update={"diff": step.diff and self.context.reveal(step.diff)}
                )
                if why := edits.apply_edit(edit, self.path(step.root), self.context):
                    self.context.print(f"Skipped, as {why}.")

    def path(self, template: str) -> Path:
        """A tree's own links must not lead the worker, which is unconfined, to other files."""
        path = Path(expand(template, self.host)).resolve()
        roots = (Path(self.host[name]).resolve() for name in FOLDER_ROOTS if name in self.host)
        if not any(path.is_relative_to(root) for root in roots):
            raise BuildFailure(
                "path-outside-build",
                f"{template} is a link that leads outside the build's folders.",
                "Remove that link from the source.",
            )
        return path

    def write(self, template: str, content: str, *, append: bool = False) -> Path:
        path = self.path(template)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
            file.write(self.context.reveal(expand(content, self.seen)))
        return path

    def fetch(self, step: Fetch) -> str:
        """Replaces `into`, and returns what identifies the content."""
        into = self.path(step.into)
        if step.kind == "folder":
            return self._fetch_folder(Path(expand(step.url, self.host)), into)
        found, identity = self.obtain(step)
        if step.kind == "file":
            into.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(found, into)
            into.chmod(0o755 if step.executable else 0o644)
        else:
            copy_tree(found, into)
        return identity

    def obtain(self, step: Fetch) -> tuple[Path, str]:
        """The cached file or tree, which must never be changed, and its identity."""
        try:
            if step.kind == "git":
                return git.checkout(self._address(step), step.ref or "HEAD", self.context)
            file = self._download(step)
        except BuildFailure as failure:
            failure.remedy = step.remedy or failure.remedy
            raise
        sha256 = file.parent.name
        if step.kind == "file":
            return file, f"sha256:{sha256}"
        tree = cache.entry(
            "trees", sha256, lambda to: archives.unpack(file, to, self.context), self.context
        )
        return archives.top_folder(tree, step.strip_prefix), f"sha256:{sha256}"

    def _address(self, step: Fetch) -> str:
        return self.context.reveal(expand(step.url, self.host))

    def _download(self, step: Fetch) -> Path:
        url = self._address(step)
        urls = [url] if "DEBIAN_MIRROR" not in step.url or self.host["DEBIAN_MIRROR"] else []
        if step.fallback_url and network.is_allowed(fallback := expand(step.fallback_url, {})):
            urls.append(fallback)
        if not urls and not cache.location("downloads", str(step.sha256)).is_dir():
            raise BuildFailure(
                "no-debian-mirror",
                "This worker knows no Debian mirror, and may not ask Debian's snapshot archive.",
                "Set TFWIZARD_DEBIAN_MIRROR to a mirror's address, ending in /debian.",
            )
        if step.sha256:
            return downloads.download_from_any(urls or [url], step.sha256, self.context)
        self.context.print(f"Fetching {network.without_password(url)}")
        checksum_url = step.sha256_url and expand(step.sha256_url, self.host)
        return downloads.download_unpinned(url, self.context, checksum_url=checksum_url)

    def _fetch_folder(self, folder: Path, into: Path) -> str:
        if not folder.is_dir():
            raise BuildFailure(
                "source-missing",
                f"There is no folder {folder} on this worker.",
                "Correct the path, or use a git address or an archive.",
            )
        if into.is_relative_to(folder.resolve()):
            raise BuildFailure(
                "bad-source", f"{folder} holds tfwizard's own data.", "Name the tree's own folder."
            )
        copy_tree(folder, into)
        # What an earlier build by hand left there points at that machine's paths.
        for leftover in (*into.glob("bazel-*"), into / ".tf_configure.bazelrc"):
            if leftover.is_symlink() or leftover.suffix == ".bazelrc":
                leftover.unlink(missing_ok=True)
        return f"sha256:{cache.sha256_of_tree(into, self.context)}"


def copy_tree(source: Path, destination: Path) -> None:
    cache.remove_tree(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform != "linux":
        shutil.copytree(source, destination, symlinks=True)
        return
    # Several times faster than shutil on 30,000 files, and instant where blocks can be shared.
    options = ["-RPT", "--reflink=auto", "--preserve=timestamps"]
    argv = ["cp", *options, "--", str(source.resolve()), str(destination)]
    copied = subprocess.run(argv, capture_output=True, text=True, check=False)
    if copied.returncode:
        raise OSError(copied.stderr.strip().partition("\n")[0])
