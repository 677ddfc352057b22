import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from builds.core.errors import BadInput
from builds.logs import lines, search
from builds.logs.lines import LINE_BYTES, open_log
from builds.logs.search import Found

pytestmark = pytest.mark.unit


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ab\né", max_size=30), min_size=1, max_size=4))
def test_lines_are_found_as_a_log_grows(tmp_path_factory, monkeypatch, pieces):
    monkeypatch.setattr(lines, "STRIDE", 8)
    path, text = tmp_path_factory.mktemp("log") / "1.log", ""
    for piece in pieces:
        text += piece
        path.write_bytes(text.encode())
        expected = text.splitlines()
        with open_log(path) as log:
            assert (log.line_count, log.whole_lines) == (len(expected), text.count("\n"))
            assert log.whole_bytes == text.encode().rfind(b"\n") + 1
            for number in range(1, len(expected) + 3):
                assert log.lines(number, 3) == expected[number - 1 : number + 2]
            for number in range(1, len(expected) + 1):
                assert log.line_at(log.offset_of(number)) == number


def test_another_log_at_the_same_path_is_counted_afresh(tmp_path):
    path = tmp_path / "1.log"
    for line, count in ((b"a\n", 100_000), (b"abc\n", 60_000), (b"x\n", 3)):
        path.write_bytes(line * count)
        with open_log(path) as log:
            assert log.line_count == count


def test_a_very_long_line_is_cut_and_stays_one_line(tmp_path):
    (path := tmp_path / "1.log").write_bytes(b"a\r\n" + b"x" * 3_000_000 + b"\n\xffb")
    with open_log(path) as log:
        first, long, last = log.lines(1)
    assert (first, last) == ("a", "\ufffdb")
    assert long == "x" * LINE_BYTES + " … (cut here; the raw log has the rest)"


def test_a_missing_log_is_empty(tmp_path):
    with open_log(tmp_path / "none.log") as log:
        assert (log.lines(1), search.search(log, "a")) == ([], None)


@pytest.mark.parametrize("read_bytes", [3, 1024])
@pytest.mark.parametrize(
    ("start", "backwards", "found"),
    [
        (0, False, Found(2, 1, 3)),
        (2, False, Found(4, 2, 3)),
        (5, False, Found(2, 1, 3)),
        (5, True, Found(4, 2, 3)),
        (2, True, Found(5, 3, 3)),
    ],
)
def test_search_steps_through_matching_lines_and_goes_round(
    tmp_path, monkeypatch, read_bytes, start, backwards, found
):
    monkeypatch.setattr(search, "READ_BYTES", read_bytes)
    text = "éx1\nÉ[1] and é[1]\nnone\n\x1b[31mé\x1b[0m[1]\nlast é[1]"
    (path := tmp_path / "1.log").write_bytes(text.encode())
    with open_log(path) as log:
        assert search.search(log, "é[1]", start, backwards=backwards) == found


@pytest.mark.parametrize("query", ["", "a\nb", "x" * 201])
def test_search_refuses_what_no_line_could_hold(tmp_path, query):
    with open_log(tmp_path / "1.log") as log, pytest.raises(BadInput, match="1 to 200"):
        search.search(log, query)
