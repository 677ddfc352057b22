"""Upstream's commands for configuring, compiling and packaging with Bazel, in each era."""

from dataclasses import dataclass

from builds import catalog
from builds.core import versions
from builds.plans import answers, debian, patching
from builds.plans.bazelrc import rc_line
from builds.plans.context import Context
from builds.plans.steps import Run, Stage, Step, Write
from builds.recipes.recipe import Recipe

LITE_FOLDER = "tensorflow/lite/tools/pip_package"
LITE_TARGET = "//tensorflow/lite/python/interpreter_wrapper:_pywrap_tensorflow_interpreter_wrapper"
LITE_CONFIGS = ("monolithic", "noaws", "nogcp", "nohdfs", "nonccl")
COMPILE_COMMANDS = "$WORK/compile-commands.txt"


def has_compile_cache(recipe: Recipe) -> bool:
    return recipe.route == "bazel" and versions.at_least(recipe.bazel or "0", "0.15")


@dataclass(frozen=True, kw_only=True)
class BazelBuild:
    context: Context
    env: dict[str, str]  # of every command: PATH, and configure's answers
    options: tuple[str, ...]  # those that the recipe asks for
    bazel: str = "bazel"
    shell: str = "bash"
    configure: tuple[str, ...] = ()  # the command, where it is not ./configure

    @property
    def target(self) -> str:
        return LITE_TARGET if self.context.is_lite else self.context.release.wheel_target

    @property
    def build_options(self) -> tuple[str, ...]:
        """The recipe's come last, because a --config resets what stands before it."""
        context = self.context
        if context.is_lite:
            configs = (f"--config={name}" for name in LITE_CONFIGS if self._has_config(name))
            return ("-c", "opt", *configs, "--copt=-O3", *self.options)
        return self.options

    def run(self, title: str, stage: Stage, *argv: str, **details: object) -> Run:
        fields = {"title": title, "stage": stage, "argv": argv, "env": self.env, **details}
        return Run.model_validate(fields)

    def build(self, title: str, stage: Stage, *targets: str, **details: object) -> Run:
        argv = (self.bazel, "build", f"--jobs={self.context.jobs}", *self.build_options, *targets)
        return self.run(title, stage, *argv, **details)

    def configure_steps(self) -> list[Step]:
        return [
            self._settings(),
            self.run(
                "Answer TensorFlow's configure",
                "configure",
                *(self.configure or (self.shell, "./configure")),
                # 1.0 and 1.1 fetch every dependency here; 1.4 can ask one question for ever.
                timeout_seconds=300 if self._release_is("1.2+") else 3600,
                creates=(f"$SRC/{self.context.release.configure_output}",),
            ),
        ]

    def compile_steps(self) -> list[Step]:
        steps: list[Step] = [self.build("Compile", "compile", self.target)]
        if self.context.bazel_is("0.24+"):
            steps.append(self._list_compile_commands())
        return steps

    def package_steps(self) -> list[Step]:
        release = self.context.release
        if self.context.is_lite:
            return self._package_lite()
        if release.wheel_folder:
            return [self._collect(release.wheel_folder)]
        script = "bazel-bin/" + release.wheel_target.removeprefix("//").replace(":", "/")
        argv = (f"$SRC/{script}", "$OUT", *answers.packaging_options(self.context.recipe))
        return [self.run("Package the wheel", "package", *argv, creates=("$OUT/*.whl",))]

    def _settings(self) -> Write:
        context, recipe = self.context, self.context.recipe
        lines = [rc_line("startup", "--output_user_root=$WORK/bazel")]
        # The list of options would repeat for every command, with any remote cache's password.
        lines.append(rc_line("build", "--noannounce_rc", "--color=no", "--curses=no"))
        lines.append(rc_line("build", "--show_progress_rate_limit=1"))
        if has_compile_cache(recipe):
            lines.append(rc_line("build", "--disk_cache=$CACHE/disk"))
            lines += [
                rc_line(c, "--repository_cache=$CACHE/repository") for c in ("build", "query")
            ]
        if context.bazel_is("7+") and context.worker and context.worker.registries_only:
            lines.append(rc_line("common", "--noenable_bzlmod", "--enable_workspace"))
        if recipe.source == "debian":
            lines += debian.bazelrc_lines({override.name for override in recipe.overrides})
        lines += [f"{line}\n" for line in patching.bazelrc_lines(recipe)]
        return Write(
            title="Add the build's folders and caches to .bazelrc",
            stage="configure",
            path="$SRC/.bazelrc",
            content="\n# Added by tfwizard\n" + "".join(lines),
            append=True,
        )

    def _list_compile_commands(self) -> Run:
        """Of the core only: some libraries compile AVX-512 kernels and choose at run time.

        Before 2.2, core/framework is no package, and its objects are among those of core itself.
        """
        folder = "lite" if self.context.is_lite else "core/(framework|_objs)"
        query = (
            f'outputs(".*/bin/tensorflow/{folder}/.*", mnemonic("CppCompile", deps({self.target})))'
        )
        quiet = ("--noinclude_artifacts",) if self.context.bazel_is("1+") else ()
        argv = (self.bazel, "aquery", *quiet, *self.build_options, query)
        title = "List the real compile commands"
        return self.run(title, "compile", *argv, stdout=COMPILE_COMMANDS, optional=True)

    def _package_lite(self) -> list[Step]:
        # The script splits CUSTOM_BAZEL_FLAGS at spaces, and ignores CC_OPT_FLAGS.
        options = rc_line("build:recipe", f"--jobs={self.context.jobs}", *self.options)
        env = {**self.env, "CUSTOM_BAZEL_FLAGS": "--subcommands=false --config=recipe"}
        script = f"{LITE_FOLDER}/build_pip_package_with_bazel.sh"
        return [
            Write(
                title="Give the packaging script's Bazel the same options",
                stage="package",
                path="$SRC/.bazelrc",
                content=options,
                append=True,
            ),
            self.run("Package the wheel", "package", self.shell, script, env=env),
            self._collect(f"{LITE_FOLDER}/gen/tflite_pip/python3/dist"),
        ]

    def _collect(self, folder: str) -> Run:
        argv = ("find", "-L", folder, "-name", "*.whl", "-exec", "cp", "{}", "$OUT", ";")
        return self.run("Collect the wheel", "package", *argv, creates=("$OUT/*.whl",))

    def _has_config(self, name: str) -> bool:
        if self.context.tree:
            return name in self.context.tree.configs
        return self._release_is(catalog.config_releases(name) or "")

    def _release_is(self, span: str) -> bool:
        return versions.within(self.context.recipe.tensorflow, span)
