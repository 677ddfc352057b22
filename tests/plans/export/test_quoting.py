"""Whatever a user typed reaches the file, the argument or the variable as it was typed."""

import itertools
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st

from builds.core.errors import BadInput
from builds.plans.bazelrc import rc_line
from builds.plans.planner import plan
from builds.plans.steps import Edit, Install, Run, Write, expand, literal
from builds.worker.run_context import RunContext
from builds.worker.tools import toolchains

SAMPLES = Path(__file__).with_name("samples")
SYNTAX = [
    *"$`\"'\\\n\r\t !#&|;<>(){}[]*?~=%@,\x01\x7f\u2018\u2019\u201c\u201d\u2013\xa0",
    *("$SRC", "${WORK}", "$(touch $OUT/ran)", "`touch ran`", "\nEND\n", '\n"@\n', "\n'@\n"),
    *("\\\n", '\\"', "--", "--%", "-e", "${1}", "$&", "\U0001f600"),
]
ANY = st.characters(codec="utf-8", exclude_characters="\0")
TEXTS = st.lists(st.sampled_from(SYNTAX) | ANY, max_size=8).map("".join)
REPORT = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ.get('TYPED', '')]))"
LINES = TEXTS.map(lambda text: text.replace("\n", "").replace("\r", ""))
SHOW_VARIABLES = (SAMPLES / "show_variables.bzl").read_text()
# An example is a batch of texts, because each starts a program.
BATCHES = settings(
    max_examples=4,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@seed(1)
@settings(BATCHES, max_examples=2)
@example(texts=["", *SYNTAX])
@given(texts=st.lists(TEXTS, min_size=30, max_size=30, unique=True))
def test_text_stays_text(scripts, texts):
    named = {"stage": "source", "title": "Keep it"}
    steps = []
    for number, typed in enumerate(texts):
        steps += [
            Write(**named, path=f"$SRC/bare{number}", content=literal(typed)),
            Write(**named, path=f"$SRC/lines{number}", content=f"{literal(typed)}\n\n"),
            Write(**named, path=f"$SRC/rooted{number}", content=f"${{OUT}}{literal(typed)}\n\n"),
            Write(**named, path=f"$SRC/edited{number}", content=f"{literal(typed)}old"),
            Edit(
                **named,
                file=f"edited{number}",
                anchor=typed,
                pattern=r"old\Z",
                replacement=typed.replace("\\", "\\\\") + r"\g<0>",
            ),
        ]
    argv = (sys.executable, "-c", REPORT, *map(literal, texts))
    variable = {"TYPED": literal("".join(texts))}
    steps.append(
        Run(**named | {"title": "".join(texts)}, argv=argv, env=variable, stdout="$SRC/report")
    )

    result = scripts.run(steps)

    def read(name):
        return (scripts.src / name).read_bytes().decode()

    assert result.returncode == 0, result.said
    assert json.loads(read("report")) == [texts, "".join(texts)]
    for number, typed in enumerate(texts):
        assert read(f"bare{number}") == typed
        assert read(f"lines{number}") == f"{typed}\n\n"
        assert read(f"rooted{number}") == f"{scripts.out}{typed}\n\n"
        assert read(f"edited{number}") == f"{typed}{typed}old"
    assert not list(scripts.folder.rglob("ran"))


@seed(1)
@settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(options=st.lists(LINES, max_size=5))
def test_each_option_stays_one_word_in_a_bazelrc(options):
    line = expand(rc_line("build", *map(literal, options)), {})
    assert line.count("\n") == 1
    assert shlex.split(line, comments=True) == ["build", *options]


@pytest.mark.parametrize("option", ["a\nimport /etc/other", "a\rb", "a\0b"])
def test_an_option_cannot_start_a_line_of_its_own(option):
    with pytest.raises(BadInput):
        rc_line("build", option)


@pytest.fixture
def read_by_bazel(tiny_tree, tmp_path):
    """Gives the TYPED variables that a repository rule sees under some lines of a .bazelrc."""
    steps = plan(tiny_tree.recipe()).steps
    [step] = (each for each in steps if isinstance(each, Install) and each.name == "bazel")
    launcher = toolchains.install(step, RunContext()).folder / "launcher/bazel"
    (folder := tmp_path / "workspace").mkdir()
    (folder / "show.bzl").write_text(SHOW_VARIABLES)
    (folder / "BUILD").touch()
    names = (f"shown{number}" for number in itertools.count())

    def bazel(*words):
        startup = [f"--output_user_root={tmp_path}/user", f"--output_base={tmp_path}/base"]
        env = {"PATH": os.defpath, "HOME": str(tmp_path), "USER": "builder"}
        subprocess.run([launcher, *startup, *words], cwd=folder, env=env, check=True)

    def read(lines):
        name = next(names)
        (folder / ".bazelrc").write_bytes("".join(lines).encode())
        (folder / "WORKSPACE").write_text(f'load("//:show.bzl", "show")\nshow(name = "{name}")\n')
        bazel("query", f"@{name}//:all")
        files = (tmp_path / "base/external" / name).glob("TYPED*")
        return {file.name: file.read_bytes().decode() for file in files}

    yield read
    bazel("shutdown")


@pytest.mark.full
@seed(1)
@BATCHES
@example(texts=[text for text in SYNTAX if not {"\n", "\r"} & set(text)])
@given(texts=st.lists(LINES, min_size=50, max_size=50, unique=True))
def test_bazel_reads_those_words_back(read_by_bazel, texts):
    variables = {f"TYPED{number}": text for number, text in enumerate(texts)}
    lines = [rc_line("query", f"--repo_env={name}={text}") for name, text in variables.items()]
    assert read_by_bazel(lines) == variables
