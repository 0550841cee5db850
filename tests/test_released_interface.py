"""Everything that a release offered is still offered.

The files in `released/` were recorded by running these tests at commit 76331be, or at the commit in
their name. Never edit them to make a test pass: additions pass already, and a removal or a change
breaks someone's code. This file imports only public names, so that it runs against any release.
"""

import dataclasses
import enum
import http.client
import inspect
import json
import re
import shutil
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import typer.main
from torch import nn

import relnet
from tests import support
from tests.support import FORMAT_1_STORE, RECURRENT_STORE, STORY, WHERE, WHO, Server
from trainer.cli import app

RELEASED = Path(__file__).with_name("released")
PEOPLE = ["Ada", "Bruno", "Chen", "Dara"]
PLACES = ["garden", "kitchen", "office"]
RECORDS = [
    {"context": f"{who} went to the {place}.", "question": f"Where is {who}?", "answer": place}
    for who in PEOPLE
    for place in PLACES
]


def differences(released, today, path):
    """Yield what was removed or changed. Lists are sets, and may grow, as mappings may."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from differences(value, today[key], f"{path} > {key}")
            else:
                yield f"{path} > {key} is gone"
        for key in today.keys() - released.keys():
            if isinstance(today[key], dict) and today[key].get("required") is True:
                yield f"{path} > {key} is new, so it must be optional"
    elif isinstance(released, list) and isinstance(today, list):
        yield from (f"{path} > {item} is gone" for item in released if item not in today)
    elif released != today:
        yield f"{path} was {released!r} and is {today!r}"


def assert_still_offered(name, today):
    file = RELEASED / f"{name}.json"
    text = json.dumps(today, indent=2, default=str)
    if not file.exists():
        innermost = r"\{[^{}\[\]]{1,150}\}|\[[^{}\[\]]{1,150}\]"
        file.write_text(re.sub(innermost, lambda m: " ".join(m[0].split()), text) + "\n")
        pytest.fail(f"recorded {file}; keep it only if this checkout is a release")
    faults = list(differences(json.loads(file.read_text()), json.loads(text), name))
    assert not faults, "\n".join(faults)


def fields_of(value):
    """Replace each JSON value by the name of its type, and each array by its first item."""
    if isinstance(value, dict):
        return {key: fields_of(item) for key, item in value.items()}
    if isinstance(value, list):
        return {"array of": fields_of(value[0])} if value else {}
    names = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}
    return names[type(value)]


@pytest.mark.parametrize(
    ("today", "faults"),
    [
        ({"a": {"default": 1}, "b": ["x"]}, 0),
        ({"a": {"default": 1}, "b": ["y", "x"], "c": {"default": 2}}, 0),
        ({"b": ["x"]}, 1),
        ({"a": {"default": 2}, "b": []}, 2),
        ({"a": {"default": 1}, "b": ["x"], "c": {"required": True}}, 1),
    ],
)
def test_only_optional_additions_pass_the_comparison(today, faults):
    assert len(list(differences({"a": {"default": 1}, "b": ["x"]}, today, ""))) == faults


def parameters_of(function):
    found = {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        found[name] = facts = {"kind": parameter.kind.description}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            facts["position"] = position
        if parameter.default is not parameter.empty:
            facts["default"] = repr(parameter.default)
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            facts["required"] = True
    return found


def members_of(instance):
    """Describe an object's public side, without what it inherits from torch."""
    inherited = set(dir(nn.Module())) - {"forward"} if isinstance(instance, nn.Module) else set()
    public = [name for name in dir(instance) if name[0] != "_" and name not in inherited]
    methods = [name for name in public if inspect.isroutine(getattr(instance, name))]
    found = {
        "constructor": parameters_of(type(instance)),
        "methods": {name: parameters_of(getattr(instance, name)) for name in methods},
        "attributes": [name for name in public if name not in methods],
    }
    if dataclasses.is_dataclass(instance):
        found["dataclass fields"] = [field.name for field in dataclasses.fields(instance)]
    if isinstance(instance, nn.Module):
        weights = instance.state_dict()
        found["state dict"] = {key: str(tuple(value.shape)) for key, value in weights.items()}
    return found


def test_the_python_api_is_still_offered():
    predictor = relnet.load(RECURRENT_STORE, "demo-where")
    prediction = predictor.ask(STORY, "Where is Ada?", explain=True)
    instances = [
        predictor,
        prediction,
        prediction.evidence[0],
        relnet.RelationLayer(8, 4),
        relnet.RelationNet(40, 6),
        relnet.RecurrentRelationNet(40, [40, 41, 42], follow_matches=True),
    ]
    by_class = {type(one): one for one in instances}
    today = {"__all__": relnet.__all__, "__version__": fields_of(relnet.__version__)}
    for name in relnet.__all__:
        offered = getattr(relnet, name)
        if inspect.isfunction(offered):
            today[name] = parameters_of(offered)
        elif isinstance(offered, type) and issubclass(offered, relnet.RelnetError):
            bases = [base.__name__ for base in offered.__mro__[1:]]
            today[name] = {"bases": bases, "exit_status": offered.exit_status}
        elif offered in by_class:
            today[name] = members_of(by_class[offered])
    today["Prediction.reply()"] = fields_of(prediction.reply())
    today["Predictor.archive.description.metrics"] = fields_of(
        predictor.archive.description.metrics
    )

    assert_still_offered("python", today)


def test_the_python_api_of_the_second_release_is_still_offered():
    predictor = relnet.load(RECURRENT_STORE, "demo-where")
    scorecard, check = relnet.evaluate(predictor, RECORDS), relnet.check_data(RECORDS)
    (picked,), outcome = relnet.pick(predictor, RECORDS, 1), scorecard.outcomes[0]
    comparison = relnet.compare(predictor, predictor, RECORDS)
    prediction, prepared = predictor.ask(STORY, "Where is Ada?"), predictor.prepare(STORY)
    today = {"__all__": relnet.__all__}
    for name in relnet.__all__:
        if inspect.isfunction(offered := getattr(relnet, name)):
            today[name] = parameters_of(offered)
    for one in (predictor, prediction, prediction.spans[0], scorecard, comparison, picked, check):
        today[type(one).__name__] = members_of(one)
    for one in (prepared, outcome, scorecard.groups()[0], scorecard.thresholds[0]):
        today[type(one).__name__] = members_of(one)
    today["Change"] = members_of(comparison.overall)
    today["Pick.record()"] = fields_of(picked.record())
    today["Outcome.record()"] = fields_of(outcome.record())

    assert_still_offered("python_f8e7f2c", today)


def options_of(command):
    found = {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        facts = {"variable": one.envvar} if one.envvar else {}
        facts |= {"required": True} if one.required else {"default": one.default}
        if choices := choices_of(one):
            facts["choices"] = choices
        if one in arguments:
            found[f"argument {arguments.index(one) + 1}"] = facts
        else:
            found |= dict.fromkeys(one.opts + one.secondary_opts, facts | {"flag": one.is_flag})
    return found


def choices_of(option):
    if hasattr(option, "type"):  # Older Typer releases are built on Click's parameter types.
        return list(getattr(option.type, "choices", ()))
    kind = option.type_descriptor.annotation
    return [one.value for one in kind] if isinstance(kind, enum.EnumType) else []


def commands_of(command, name):
    found = {name: options_of(command)}
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= commands_of(subcommand, f"{name} {word}")
    return found


def test_every_command_flag_and_variable_is_still_offered():
    today = commands_of(typer.main.get_command(app), "relnet")
    noise = today["relnet train"].get("--attention-noise", {})
    if noise.get("default", 0.0) is None:  # None stands for the model's own default, which is 0.
        noise["default"] = 0.0

    assert_still_offered("commands", today)
    assert_still_offered("commands_f8e7f2c", today)


def json_fields(*args):
    return fields_of(support.json_lines(support.relnet(*args, "--json"))[0])


def metrics_of(text):
    """Return each of relnet's metrics in a Prometheus exposition, with its type and labels."""
    found = {}
    for name, kind in re.findall(r"^# TYPE (relnet_\w+) (\w+)", text, re.MULTILINE):
        labels = " ".join(re.findall(rf"^{name}(?:_count)?\{{(.*)\}}", text, re.MULTILINE))
        names = sorted(set(re.findall(r'(\w+)="', labels)))
        found[name] = f"{kind} by {', '.join(names)}" if names else kind
    return found


@contextmanager
def pushgateway():
    """Yield a loopback address, and the metrics that are pushed to it, by path."""
    pushed = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            pushed[self.path] = metrics_of(body.decode())
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", pushed
        finally:
            server.shutdown()


@pytest.fixture
def data(tmp_path):
    """Three splits, with one contradictory label for `data check` to report."""
    folder = tmp_path / "demo-where"
    folder.mkdir()
    lines = [json.dumps(record) for record in [*RECORDS, RECORDS[0] | {"answer": "office"}]]
    for split in ("train", "valid", "test"):
        (folder / f"{split}.jsonl").write_text("\n".join(lines))
    return folder


def test_every_json_field_and_training_metric_is_still_offered(data, tmp_path):
    store = ["--store", tmp_path / "store"]
    task = [*store, "--task", "demo-where"]
    (archive,) = RECURRENT_STORE.rglob("*.mar")
    today = {"publish": json_fields("publish", archive, *store)}
    with pushgateway() as (url, pushed):
        options = ["--epochs", 1, "--tolerance", 1, "--pushgateway", url]
        today["train"] = json_fields("train", *store, "--data", data, *options)
    today["train --pushgateway"] = pushed
    trained = relnet.load(tmp_path / "store", "demo-where").archive.description
    today["train, in archive.description.metrics"] = fields_of(trained.metrics)
    today["evaluate"] = json_fields("evaluate", *task, "--data", data)
    question = ["--context", f"{STORY} Zoe slept.", "--question", "Where is Ada?", "--explain"]
    today["predict"] = json_fields("predict", *task, *question)
    today["list"] = json_fields("list", *task)
    today["rollback"] = json_fields("rollback", *task)
    today["list --history"] = json_fields("list", *task, "--history")
    today["prune"] = json_fields("prune", *task, "--keep", 0, "--dry-run")
    today["promote"] = json_fields("promote", *task, "--version", archive.stem)
    today["remove"] = json_fields("remove", *task)
    today["data check"] = json_fields("data", "check", data)

    assert_still_offered("json_output", today)


def test_the_json_fields_of_data_push_are_still_offered(data, bucket):
    assert_still_offered("data_push", json_fields("data", "push", data, f"{bucket}/data"))


def fetch(port, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        method = "GET" if body is None else "POST"
        connection.request(method, path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode()


def outcome_of(status, text):
    reply = json.loads(text)
    outcome = {"status": status, "fields": fields_of(reply)}
    if status == 200 and "top_k" in reply:
        return outcome | {"answer": reply["answer"], "ranked": len(reply["top_k"])}
    return outcome | {key: reply[key] for key in ("code", "type") if key in reply}


def test_every_http_field_route_and_metric_is_still_offered(tmp_path):
    store = shutil.copytree(FORMAT_1_STORE, tmp_path / "store")
    (archive,) = (store / "tasks" / WHO["task"]).rglob("*.mar")
    archive.write_bytes(b"cut short")  # For NotReady, and for the count of refused archives.
    requests = {
        "context as text": WHERE,
        "context as a list": WHERE | {"context": STORY.split(". ")},
        "top_k": WHERE | {"top_k": 3},
        "explain": WHERE | {"explain": True},
        "an unknown word": WHERE | {"context": f"Zoe slept. {STORY}"},
        "an unknown field": WHERE | {"not_a_field": 1},
        "an unknown task": WHERE | {"task": "absent"},
        "a task without a model": WHO,
        "no question": {"task": WHERE["task"], "context": STORY},
        "a wrong top_k": WHERE | {"top_k": 0},
        "a wrong explain": WHERE | {"explain": "yes"},
        "a lone surrogate": WHERE | {"question": "Where is \ud800?"},
        "too many words": WHERE | {"question": "where " * 20_000},
    }
    bodies = {name: json.dumps(body) for name, body in requests.items()} | {"not JSON": "{"}

    with Server(store, tmp_path / "log") as server:
        server.wait_until_ready()
        today = {
            "POST /predictions/relnet": {
                name: outcome_of(*fetch(server.port, "/predictions/relnet", body))
                for name, body in bodies.items()
            }
        }
        for path in ("/livez", "/readyz", "/tasks", "/absent"):
            today[f"GET {path}"] = outcome_of(*fetch(server.ops_port, path))
        today["GET /metrics"] = metrics_of(fetch(server.ops_port, "/metrics")[1])

    assert_still_offered("http", today)
