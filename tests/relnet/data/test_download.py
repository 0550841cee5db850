import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from relnet.data import download
from relnet.data.download import Mirror, fetch_babi
from relnet.data.files import find_tasks
from relnet.errors import InputError, RelnetError
from tests.helpers.support import relnet

STORY = b"1 Ada left.\n2 Who left?\tAda\t1\n"


def make_tar(*names):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(STORY)
            tar.addfile(member, io.BytesIO(STORY))
    return buffer.getvalue()


BABI = make_tar(
    "tasks_1-20_v1-2/LICENSE.txt",
    "tasks_1-20_v1-2/en/qa1_single-supporting-fact_test.txt",
    "tasks_1-20_v1-2/en-10k/qa1_single-supporting-fact_test.txt",
)


@pytest.fixture
def host():
    """Publish bytes on a loopback server, behind a redirect, and return their mirror."""
    files = {}

    class Files(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/moved"):
                self.send_response(302)
                self.send_header("Location", f"/moved{self.path}")
                self.end_headers()
            elif self.path in files:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(files[self.path])
            else:
                self.send_error(404)

    def publish(data):
        digest = hashlib.sha256(data).hexdigest()
        files[f"/moved/{digest}"] = data
        return Mirror(f"http://127.0.0.1:{server.server_port}/{digest}", digest)

    with HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield publish
        server.shutdown()


def test_the_command_unpacks_data_that_the_trainer_finds(host, tmp_path):
    mirror = host(BABI)
    command = ["data", "fetch", "--url", mirror.url, "--sha256", mirror.sha256]

    done = relnet(*command, cwd=tmp_path)

    assert done.stdout.splitlines()[:2] == ["data/babi/10k", "data/babi/1k"]
    (files,) = find_tasks(tmp_path / "data/babi/10k", None, "test")
    assert files.read("test")[0].answer == ("Ada",)
    assert (tmp_path / "data/babi/LICENSE.txt").exists()
    assert "nothing was downloaded" in relnet(*command, cwd=tmp_path).stderr


def test_the_next_mirror_is_tried_after_a_missing_or_altered_file(host, tmp_path):
    good = host(BABI)
    missing = Mirror(f"{good.url}-gone", good.sha256)
    altered = Mirror(host(make_tar("x/en/qa9_test.txt")).url, good.sha256)

    fetch_babi(tmp_path / "babi", [missing, altered, good], print)

    assert [files.task for files in find_tasks(tmp_path / "babi/1k", None, "test")] == ["qa1"]


def test_a_failed_download_gives_each_cause_and_leaves_nothing(host, tmp_path):
    good = host(BABI)
    mirrors = [Mirror(f"{good.url}-gone", good.sha256), Mirror(host(BABI[:-9]).url, good.sha256)]

    with pytest.raises(RelnetError, match=r"(?s)404.*its SHA-256 is"):
        fetch_babi(tmp_path / "babi", mirrors, print)

    assert list(tmp_path.iterdir()) == []


def test_an_oversized_download_is_refused(host, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 100)

    with pytest.raises(RelnetError, match="larger than the limit"):
        fetch_babi(tmp_path / "babi", [host(BABI)], print)


@pytest.mark.parametrize("data", [b"<html>", make_tar("notes.txt"), make_tar("../qa1_test.txt")])
def test_a_download_without_usable_tasks_is_refused(host, tmp_path, data):
    with pytest.raises(InputError, match="check --url"):
        fetch_babi(tmp_path / "babi", [host(data)], print)

    assert list(tmp_path.iterdir()) == []


def test_a_folder_with_other_files_is_left_alone(host, tmp_path):
    (tmp_path / "mine.txt").touch()

    with pytest.raises(InputError, match="holds other files"):
        fetch_babi(tmp_path, [host(BABI)], print)

    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
