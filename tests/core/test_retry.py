import pytest

from builds.core.retry import every, retry

pytestmark = pytest.mark.unit


def failing(*errors):
    waiting = list(errors)

    def action():
        if waiting:
            raise waiting.pop(0)
        return "done"

    return action


def test_it_pauses_between_tries_until_one_succeeds():
    waited = []
    action = failing(OSError(), OSError())
    assert retry(action, on=OSError, pauses=[2, 10, 30], wait=waited.append) == "done"
    assert waited == [2, 10]


def test_the_last_error_is_raised_when_the_pauses_run_out():
    with pytest.raises(OSError, match="second"):
        retry(failing(OSError("first"), OSError("second")), on=OSError, pauses=[0])


def test_another_error_is_not_tried_again():
    with pytest.raises(KeyError):
        retry(failing(KeyError()), on=OSError, pauses=[0])


def test_equal_pauses_end_at_their_deadline():
    with pytest.raises(OSError, match="down"):
        retry(
            failing(*[OSError("down")] * 1000), on=OSError, pauses=every(0.01, give_up_after=0.05)
        )
