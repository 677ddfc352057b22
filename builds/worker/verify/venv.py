"""A new Python environment in the sandbox, which sees neither source tree nor toolchain."""

import os
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from builds.core import versions
from builds.core.errors import BuildFailure
from builds.plans import smoke_tests
from builds.products.verification import PUBLIC_VERSION
from builds.recipes.recipe import Cuda
from builds.worker.run_context import RunContext
from builds.worker.running import sandbox
from builds.worker.running.sandbox import Mount, Sandbox
from builds.worker.running.session import system_variables
from builds.worker.verify.packages import Python

TIMEOUT_SECONDS = 1800
KEPT_OUTPUT = 20_000
KILLED = -9  # as the kernel ends a process for lack of memory
EXHAUSTED = re.compile(r"No space left on device|Disk quota exceeded|^MemoryError|std::bad_alloc")
MAX_INSTALLED = 300
DIST_INFO = re.compile(
    rf"(?=.{{,200}}$)([A-Za-z0-9][\w.]*)-({PUBLIC_VERSION})(\+.*)?\.dist-info", re.A
)
# The environment holds no pip, so that the wheel cannot lean on what comes with one.
BORROWED_PIP = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); import pip; sys.path.pop(0); "
    "runpy.run_module('pip', run_name='__main__', alter_sys=True)"
)


@dataclass(frozen=True)
class Result:
    status: int | None  # negative for a signal; None if it did not end by itself
    output: str  # its end

    @property
    def passed(self) -> str:
        """What a smoke test reported, if it passed."""
        lines = self.output.splitlines() if self.status == 0 else []
        reports = [line for line in lines if line.startswith(smoke_tests.PASSED)]
        return reports[-1].removeprefix(smoke_tests.PASSED) if reports else ""

    @property
    def lacked_resources(self) -> bool:
        """Whether the machine ran out of memory or disk, which says nothing of the wheel."""
        last = self.output.strip().rpartition("\n")[2]
        return self.status == KILLED or bool(self.status and EXHAUSTED.search(last))

    @property
    def why(self) -> str:
        last = (self.output.strip().splitlines() or ["It printed nothing."])[-1].strip()
        if self.status == 0:
            return "It ended without reporting a result."
        if self.status == -signal.SIGILL:
            return "It died of an illegal instruction (SIGILL)."
        if self.status is not None and self.status < 0:
            return f"It was ended by signal {-self.status}. {last}"
        return last


class Venv:
    def __init__(self, folder: Path, python: Python, context: RunContext) -> None:
        self.folder = folder
        self.python = python
        self.context = context
        self.mounts = {"python": Mount(python.prefix), "home": Mount(folder / "home", True)}
        self.home = sandbox.seen_at("home", folder / "home")
        self.has_venv = versions.at_least(python.version, "3.4")
        in_venv = "Scripts/python.exe" if os.name == "nt" else "bin/python"
        self.bare = f"{sandbox.seen_at('python', python.prefix)}/{python.program.as_posix()}"
        self.interpreter = f"{self.home}/env/{in_venv}" if self.has_venv else self.bare
        (folder / "home" / "tmp").mkdir(parents=True)
        for name, text in smoke_tests.scripts().items():
            (folder / "home" / f"{name}{smoke_tests.SUFFIX}").write_text(text, encoding="utf-8")

    def install(self, wheel: Path, wheelhouse: Path, requirements: Sequence[str]) -> Result:
        """As the install line does, with two folders in place of the indexes."""
        if self.has_venv:
            made = self.run([self.bare, "-m", "venv", "--without-pip", f"{self.home}/env"])
            if made.status != 0:
                return made
        index = self.folder / "index"  # the wheel alone, whatever lies beside it
        index.mkdir()
        _link_or_copy(wheel, index / wheel.name)
        lent = {"pip": self.python.pip_folder, "index": index, "packages": wheelhouse}
        seen = {name: sandbox.seen_at(name, folder) for name, folder in lent.items()}
        argv = [self.interpreter, "-c", BORROWED_PIP, seen["pip"], "install", "--quiet"]
        argv += ["--isolated", "--disable-pip-version-check", "--no-cache-dir", "--no-compile"]
        argv += ["--no-index", "--find-links", seen["index"], "--find-links", seen["packages"]]
        if not self.has_venv:
            argv += ["--user", "--ignore-installed", "--no-warn-script-location"]
        mounts = {name: Mount(folder) for name, folder in lent.items()}
        return self.run([*argv, "--", *requirements], mounts=mounts)

    def run_smoke_test(
        self,
        name: str,
        *arguments: str,
        under: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        with_cuda: Cuda | None = None,
    ) -> Result:
        """`under` is an emulator's command. `with_cuda` lets it see the machine's GPUs and CUDA."""
        argv = [*under, self.interpreter, self.script(name), *arguments]
        folders = [Path(under[0])] if under else []
        variables = dict(env or {})
        if with_cuda:
            own = _machine_libraries(with_cuda)
            folders += [Path(with_cuda.path)] if with_cuda.path else []
            folders += own
            path = [variables.get("LD_LIBRARY_PATH", ""), *map(str, own)]
            variables["LD_LIBRARY_PATH"] = ":".join(filter(None, path))
        return self.run(argv, env=variables, gpu=bool(with_cuda), host_folders=folders)

    def script(self, name: str) -> str:
        return f"{self.home}/{name}{smoke_tests.SUFFIX}"

    def installed(self, pattern: str) -> list[str]:
        """The paths in site-packages that match, as a smoke test sees them."""
        home = self.folder / "home"
        found = sorted(home.glob(f"env/lib/python{self.python.version}/site-packages/{pattern}"))
        return [f"{self.home}/{path.relative_to(home).as_posix()}" for path in found]

    def versions(self) -> dict[str, str]:
        """What pip installed, by the names of its records. A local label is left out."""
        env = self.folder / "home" / "env"
        sites = ("Lib/site-packages", f"lib/python{self.python.version}/site-packages")
        names = sorted(path.name for site in sites for path in env.glob(f"{site}/*.dist-info"))
        found = filter(None, map(DIST_INFO.fullmatch, names[:MAX_INSTALLED]))
        return dict(sorted((canonicalize_name(each[1]), each[2]) for each in found))

    def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        mounts: Mapping[str, Mount] | None = None,
        gpu: bool = False,
        host_folders: Sequence[Path] = (),
        logged: bool = True,
    ) -> Result:
        kept = bytearray()

        def on_output(data: bytes) -> None:
            if logged:
                self.context.log(data)
            kept.extend(data)
            del kept[:-KEPT_OUTPUT]

        variables = {**self._environment(), **(env or {})}
        mounts = {**self.mounts, **(mounts or {})}
        box = Sandbox(mounts, self.folder / "tmp", self.context, gpu=gpu, host_folders=host_folders)
        try:
            with box:
                status = box.run(
                    argv, env=variables, cwd=self.home, timeout=TIMEOUT_SECONDS, on_output=on_output
                )
        except BuildFailure as error:  # it hung, or took the sandbox down with it
            return Result(None, error.message)
        return Result(status, kept.decode(errors="replace"))

    def _environment(self) -> dict[str, str]:
        variables = system_variables()
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), f"{self.home}/tmp")
        return variables | {
            "PATH": sandbox.host_path(),
            "HOME": self.home,
            "LANG": "C.UTF-8",
            "PYTHONUSERBASE": f"{self.home}/env",
            "PYTHONUNBUFFERED": "1",
        }


def _machine_libraries(cuda: Cuda) -> list[Path]:
    """Where the driver and an installed CUDA may lie, outside the loader's own search path."""
    named = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    toolkits = (cuda.path, f"/usr/local/cuda-{versions.series(cuda.version)}", "/usr/local/cuda")
    named += [f"{toolkit}/lib64" for toolkit in toolkits if toolkit]
    return [Path(name) for name in named if name.startswith("/") and Path(name).is_dir()]


def _link_or_copy(file: Path, destination: Path) -> None:
    try:
        os.link(file.resolve(), destination)
    except OSError:
        shutil.copyfile(file, destination)
