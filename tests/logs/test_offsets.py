import asyncio
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from builds.logs import follow
from builds.logs.append import append_at

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
# Whole characters of every width, among bytes that are no text at all.
logs = st.lists(st.text(max_size=4).map(str.encode) | st.binary(max_size=3)).map(b"".join)


@seeded
@given(logs, st.lists(st.tuples(st.integers(0, 60), st.integers(0, 30))))
def test_pieces_in_any_order_leave_the_start_of_the_log(log, pieces):
    with tempfile.TemporaryDirectory() as folder:
        file, acknowledged = Path(folder, "1.log"), 0
        for offset, length in pieces:
            size = append_at(file, offset, log[offset : offset + length])
            assert size >= acknowledged and file.read_bytes() == log[:size]
            acknowledged = size
        assert append_at(file, acknowledged, log[acknowledged:]) == len(log)
        assert file.read_bytes() == log


async def view(hub, file, patience):
    """Reconnects after every `patience` frames, from the last id."""
    text, offset = "", 0
    while True:
        stream, frames = hub.follow(1, file, offset, ended=hub.has_ended), 0
        async for message in stream:
            if message == follow.END:
                await stream.aclose()
                return text, offset
            if message.startswith(b"event: log"):
                _, id_line, data_line = message.decode().split("\n")[:3]
                frame = json.loads(data_line.removeprefix("data: "))
                assert frame["offset"] == offset and id_line == f"id: {frame['end']}"
                text, offset, frames = text + frame["text"], frame["end"], frames + 1
                if frames == patience:
                    break
        await stream.aclose()


@seeded
@given(logs, st.integers(1, 9), st.integers(4, 20), st.lists(st.integers(1, 9), min_size=1))
def test_viewers_that_reconnect_see_the_log_once(log, piece, frame_bytes, patiences):
    async def scene(file):
        hub = follow.Hub()
        hub.has_ended = False
        viewers = asyncio.gather(*(view(hub, file, patience) for patience in patiences))
        for offset in range(0, len(log), piece):
            append_at(file, offset, log[offset : offset + piece])
            hub.notify("log", 1)
            await asyncio.sleep(0)
        hub.has_ended = True
        hub.notify("end", 1)
        seen = await asyncio.wait_for(viewers, 60)
        assert not hub.feeds
        return set(seen)

    with tempfile.TemporaryDirectory() as folder, patch.object(follow, "FRAME_BYTES", frame_bytes):
        seen = asyncio.run(scene(Path(folder, "1.log")))
    assert seen == {(log.decode(errors="replace"), len(log))}
