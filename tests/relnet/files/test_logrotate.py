"""Debian's logrotate under a steady writer: every answer is grep's over the same text."""

import contextlib
import subprocess
import threading
import time

import pytest

import relnet
from relnet.answering import held_log
from tests.helpers.histories import FAILURES, LAST, logins, logins_model
from tests.helpers.support import program

WAYS = {
    "create": "create",
    "compress": "create\ncompress",
    "delaycompress": "create\ncompress\ndelaycompress",
    "dateext": "create\ncompress\ndateext\ndateformat -%Y%m%d-%s",
    "copytruncate": "copytruncate\ncompress\ndelaycompress",
}


class Writer(threading.Thread):
    """It writes each line in two pieces. While `lock` is held, no line is on its way."""

    def __init__(self, path):
        super().__init__(daemon=True)
        self.path, self.lines, self.lock, self.stop = path, 0, threading.Lock(), threading.Event()

    def run(self):
        while not self.stop.wait(0.002):
            with self.lock, self.path.open("a", buffering=1) as file:
                file.write((line := logins(self.lines, self.lines + 1))[:-2])
                file.flush()
                time.sleep(0.001)
                file.write(line[-2:])
                self.lines += 1


def grep(folder):
    command = "zcat -f -- * | grep -c failed"
    return subprocess.run(
        command, shell=True, cwd=folder, capture_output=True, text=True
    ).stdout.strip()


@pytest.mark.parametrize("way", WAYS)
def test_answers_hold_through_rotations(tmp_path, monkeypatch, way):
    monkeypatch.setattr(held_log, "_STORY_BYTES", 0 if "compress" in way else 2**20)
    (folder := tmp_path / "logs").mkdir(mode=0o755)
    (live := folder / "app.log").touch()
    (settings := tmp_path / "rotate.conf").write_text(f"{live} {{\nrotate 9\n{WAYS[way]}\n}}\n")
    settings.chmod(0o644)
    logs, writer = [logins_model().follow(one) for one in (live, folder)], Writer(live)
    # In the other ways, logrotate itself loses a line that is on its way.
    pause = contextlib.nullcontext() if way in ("create", "delaycompress") else writer.lock

    def rotate():
        for _ in range(3):
            time.sleep(1.05)
            with pause:
                command = [program("logrotate"), "-f", "-s", tmp_path / "state", settings]
                subprocess.run(command, check=True)

    writer.start()
    (rotator := threading.Thread(target=rotate)).start()
    while rotator.is_alive():
        for log in logs:
            before = writer.lines
            log.refresh()
            count, last = log.ask_many([FAILURES, LAST])
            assert before <= int(count.answer) == count.as_of["lines"] <= writer.lines + 1
            assert last.answer == (f"u{int(count.answer) - 1}" if int(count.answer) else "")
    writer.stop.set()
    writer.join()

    assert len(list(folder.iterdir())) == 4
    for log in logs:
        log.refresh()
        assert log.ask(FAILURES).answer == grep(folder) == str(writer.lines)
    assert relnet.query(folder, "SELECT count(*) FROM entries").rows == [(writer.lines,)]
