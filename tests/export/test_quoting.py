"""Whatever a user typed reaches the file, the argument or the variable as it was typed."""

import json
import sys

from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st

from builds.plans.steps import Edit, Run, Write, literal

SYNTAX = [
    *"$`\"'\\\n\r\t !#&|;<>(){}[]*?~=%@,\x01\x7f\u2018\u2019\u201c\u201d\u2013\xa0",
    *("$SRC", "${WORK}", "$(touch $OUT/ran)", "`touch ran`", "\nEND\n", '\n"@\n', "\n'@\n"),
    *("\\\n", '\\"', "--", "--%", "-e", "${1}", "$&", "\U0001f600"),
]
ANY = st.characters(codec="utf-8", exclude_characters="\0")
TEXTS = st.lists(st.sampled_from(SYNTAX) | ANY, max_size=8).map("".join)
REPORT = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ.get('TYPED', '')]))"


@seed(1)
@settings(
    max_examples=4,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@example(texts=["", *SYNTAX])
@given(texts=st.lists(TEXTS, min_size=30, max_size=30, unique=True))
def test_text_stays_text(scripts, texts):
    named = {"stage": "source", "title": "".join(texts)}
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
    steps.append(Run(**named, argv=argv, env=variable, stdout="$SRC/report"))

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
