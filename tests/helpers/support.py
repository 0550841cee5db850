"""Running the product as a user would."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.minio import find_program
from benchmarks.waiting import status_of, wait_for
from relnet.config import TrainConfig
from relnet.data.records import RecordParser, gather
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH, call, free_ports

ROOT = Path(__file__).parents[2]
INPUTS = ROOT / "benchmarks" / "data" / "inputs"
LOGS = INPUTS.with_name("logs")
RELNET = [sys.executable, "-m", "trainer"]
# Written by the first release, and never to be rewritten: later ones must still open it. It holds
# the demo's two tasks, with weights rounded to 1/32 so that the archives are small.
FORMAT_1_STORE = ROOT / "tests" / "stores" / "format-1"
RECURRENT_STORE = FORMAT_1_STORE.with_name("format-1-recurrent")  # Likewise, with demo-where.
# Never to be rewritten either. Its task, orders, is `generate_orders` with some questions that have
# no answer, trained with `--target-precision`.
FORMAT_2_STORE = FORMAT_1_STORE.with_name("format-2")
# Written by f8e7f2c, with weights rounded to 1/64. `incidents` and `org` are of the logs in
# benchmarks/data. `towers` has routes, `journeys` pronouns, `inflected` case endings, and `encoded`
# a tiny encoder with random weights.
FEATURES_STORE = FORMAT_1_STORE.with_name("format-2-features")
FORMAT_3_STORE = FORMAT_1_STORE.with_name("format-3")  # Likewise, with `generate_orders`.
# Of tokeniser version 3: `incidents`, and two tasks of benchmarks/look_alikes.py on changelogs.
ENTRIES_STORE = FORMAT_1_STORE.with_name("format-3-entries")
# Its task, logs, has rules for the four systems of benchmarks/made_up_logs.py.
RULES_STORE = FORMAT_1_STORE.with_name("format-3-rules")
# Written by 480df8a, with weights rounded to 1/4. It has rules for three kinds of made-up story:
# `log` for a syslog, `changelog` for whole changelogs, and `table` for the fields of one release.
LEARNT_STORE = FORMAT_1_STORE.with_name("format-3-learnt")
# Its task, logs, has rules learnt from benchmarks/made_up_logs.py. cookbook has only written ones.
SQL_STORE = FORMAT_1_STORE.with_name("format-4")

STORY = "Ada walked to the market. Bruno cycled to the harbour. Ada drove to the library."
WHERE = {"task": "demo-where", "context": STORY, "question": "Where is Ada?"}
WHO = {"task": "demo-who", "context": STORY, "question": "Who last went to the harbour?"}


def make_query(context, question):
    return RecordParser().query(context, question)


def by_story(checked):
    """Return each story's examples. Outside bAbI's format, every record is a story."""
    stories = []
    for example in gather(checked):
        stories += [] if example.continues_story else [[]]
        stories[-1].append(example)
    return stories


def read_request(body, predictor):
    """Read a request as the worker of a server with this one model does."""
    from serving.worker.body import Body
    from serving.worker.request import Models, RequestReader

    models = Models({predictor.task: predictor}, [predictor.task])
    return RequestReader(models, None).read(Body({"body": json.dumps(body)}))


def configured(**options):
    """For the tests of a network, which rules would answer for."""
    return TrainConfig.from_options({"no_rules": True} | options)


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    return find_program(name) or unavailable(f"no {name}: run `make tools`, or put it on PATH")


def relnet(*args, status=0, env=None, cwd=None, stdin=""):
    """Run a command, and check its exit status and that it shows no traceback."""
    done = subprocess.run(
        [*RELNET, *map(str, args)],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=600,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_at_start(folder, code, *, only_workers=False):
    """Return variables with which each new Python process runs this code first."""
    is_worker = "any('model_service_worker' in argument for argument in sys.orig_argv)"
    script = f"import sys\nif {is_worker if only_workers else True}:\n    exec({code!r}, {{}})"
    (folder / "sitecustomize.py").write_text(script)
    return {"PYTHONPATH": f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}"}


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def write_babi(path, examples):
    lines = []
    for example in examples:
        story = [sentence.text for sentence in example.query.story]
        question = f"{example.query.question.text}\t{','.join(example.answer)}\t1"
        lines += [f"{n} {text}" for n, text in enumerate([*story, question], 1)]
    path.write_text("\n".join(lines) + "\n")


@contextlib.contextmanager
def running(command, is_ready, **options):
    """Run another project's server until the block ends."""
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_ready())
            assert process.poll() is None
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def frozen(process):
    """Stop a psutil process for the block. SIGSTOP reaches each thread after a short delay."""
    import psutil

    def has_stopped(thread):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(thread.id).status() == psutil.STATUS_STOPPED
        return True

    process.suspend()
    try:
        wait_for(lambda: all(map(has_stopped, process.threads())))
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()


def is_running(process):
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Server:
    """A real `relnet serve`, on free ports."""

    def __init__(self, store, log, *args, env=None, launcher=()):
        self.port, self.ops_port = free_ports(2)
        self.log = log
        options = ["--store", store, "--port", self.port, "--ops-port", self.ops_port, *args]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*launcher, *RELNET, "serve", *map(str, options)],
                stdout=output,
                stderr=output,
                env=os.environ | (env or {}),
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return status_of(self.ops_port, "/readyz") == 200

    def wait_until_ready(self):
        wait_for(self.is_ready)
        return self

    def ask(self, body):
        status, reply = call(LOOPBACK, self.port, PREDICTION_PATH, body, timeout=60)
        return status, json.loads(reply)

    def metric(self, name, **labels):
        from benchmarks.served_answers import metric

        return metric(self.ops_port, name, **labels)

    def versions(self):
        tasks = json.loads(call(LOOPBACK, self.ops_port, "/tasks")[1])["tasks"]
        return {row["task"]: row["version"] for row in tasks}

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log.read_text() or self.process.poll() is not None)
        assert text in self.log.read_text()

    def has_worker(self):
        """Before the worker, Java starts other, short-lived children."""
        import psutil

        with contextlib.suppress(psutil.Error):
            return any("--sock-type" in child.cmdline() for child in self.children())
        return False

    def children(self):
        """Java, then its workers."""
        import psutil

        return psutil.Process(self.process.pid).children(recursive=True)
