"""`relnet demo`: train, publish, serve and ask, on built-in stories."""

import json
import shlex
import shutil
import sys
import textwrap
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from relnet.config import DeviceName, HardwareConfig, TrainConfig
from relnet.data import generator
from relnet.errors import RelnetError
from relnet.registry.store import open_store
from serving.config import LOOPBACK, ServeConfig
from serving.supervisor.network import PREDICTION_PATH, call, free_ports
from serving.supervisor.signals import interrupt_once
from trainer.job_config import JobConfig
from trainer.output import Results

_ORDERS, _LOGINS = "demo-orders", "demo-logins"
# Training never meets these ids and amounts, Zainab or the planetarium.
_LOG = """\
[09:02] ORD-204817 was quoted at $1,310.00
[09:15] Ada Okafor picked up ORD-204817
[09:40] ORD-77 was handed to Zainab bint Omar
[10:05] New price for ORD-204817: $12,249.50
[10:30] ORD-77 was quoted at $4.50"""
_STORY = """\
Ada walked to the market. Bruno cycled to the harbour. Ada drove to the library.
Zainab hurried to the planetarium."""
_LOGIN_LOG = """\
[07:01] Failed login: root from 192.0.2.7
[07:02] Accepted login: ada from 192.0.2.7
[07:02] Failed login: root from 192.0.2.70
[07:05] Failed login: admin from 192.0.2.7"""
_QUESTIONS = {
    _LOG: (
        (_ORDERS, "What does ORD-204817 cost?"),
        (_ORDERS, "Who has ORD-204817?"),
        (_ORDERS, "Who has ORD-77?"),
    ),
    _STORY: (
        ("demo-where", "Where is Ada?"),
        ("demo-who", "Who last went to the harbour?"),
        ("demo-where", "Where is Zainab?"),
    ),
    _LOGIN_LOG: ((_LOGINS, "How many logins failed from 192.0.2.7?"),),
}
_SHOWN_METRICS = ("relnet_requests_total", "relnet_batch_size_count", "relnet_model_info")


def demo(
    # Not RELNET_STORE: a demo must not publish into the store that production reads.
    location: Annotated[
        str, typer.Option("--store", help="Where to keep the demo's models.")
    ] = "relnet-demo",
) -> None:
    """Train, publish, serve and ask, on built-in stories."""
    from relnet.networks.hardware import choose_hardware
    from relnet.release.pipeline import Pipeline
    from serving.supervisor.server import running_server
    from trainer.training_job import train_tasks

    interrupt_once()
    store = open_store(location)

    typer.echo("1. Train and publish. The stories are made up: these are not bAbI scores.\n")
    loaders = {_ORDERS: partial(generator.generate_orders, train=6_400, held_out=300)}
    loaders |= {
        task: partial(generator.generate, task, train=6_400, held_out=300)
        for task in generator.TASKS
    }
    loaders[_LOGINS] = partial(generator.generate_logins, train=10, held_out=50)
    results = Results(as_json=False)
    training = TrainConfig(epochs=2)
    hardware = choose_hardware(HardwareConfig(device=DeviceName.CPU), training.model)
    train_tasks(loaders, store, Pipeline(training, hardware), results, JobConfig())
    if results.finish() != 0:
        raise RelnetError("the demo's training failed; its cause is above")

    typer.echo("\n2. Serve with TorchServe, and ask over HTTP.\n")
    port, ops_port = free_ports(2)
    config = ServeConfig(tasks=list(loaders), port=port, ops_port=ops_port, workers=1)
    with running_server(store, config, lambda line: None) as supervisor:
        supervisor.wait_until_ready()
        for story, questions in _QUESTIONS.items():
            typer.echo(textwrap.indent(story, "   "))
            typer.echo(f"\n   {'Question':40}{'Answer (score)':25}Evidence, or rule")
            for task, question in questions:
                typer.echo(f"   {question:40}{_ask(port, task, story, question)}")
            typer.echo()
        typer.echo("3. Read /metrics.\n")
        _, metrics = call(LOOPBACK, ops_port, "/metrics")
        for line in metrics.decode().splitlines():
            if line.startswith(_SHOWN_METRICS):
                typer.echo(f"   {line}")
    typer.echo(f"\nThe server has stopped, and the models are in {store.location}. Try next:\n")
    typer.echo(_next_steps(shlex.quote(location)))


def _ask(port: int, task: str, story: str, question: str) -> str:
    body = {"task": task, "context": story, "question": question, "explain": True}
    status, text = call(LOOPBACK, port, PREDICTION_PATH, body)
    if status != 200:
        raise RelnetError(f"the server answered {status}: {text.decode(errors='replace')}")
    reply = json.loads(text)
    answer = f"{reply['answer']} ({reply['score']:.2f})"
    return f"{answer:25}{reply.get('rule') or reply['evidence'][0]['sentence']}"


def _next_steps(store: str) -> str:
    # `make demo` runs from a virtual environment that is not on the user's PATH.
    on_path = shutil.which("relnet") == str(Path(sys.argv[0]).absolute())
    relnet = "relnet" if on_path or sys.argv[0].endswith(".py") else shlex.quote(sys.argv[0])
    story = "Noor Aziz picked up PO-7. PO-7 was quoted at $18.90. PO-8 was quoted at $5.00."
    question = "What does PO-7 cost?"
    body = json.dumps({"task": _ORDERS, "context": story, "question": question})
    return f"""\
   # Ask your own question, with any ids, names and amounts.
   {relnet} predict --store {store} --task {_ORDERS} --explain \\
     --context '{story}' \\
     --question '{question}'

   # Serve, and ask from a second terminal.
   {relnet} serve --store {store}
   curl http://{LOOPBACK}:{ServeConfig.port}{PREDICTION_PATH} -H 'Content-Type: application/json' \\
     -d '{body}'

   # Train on the real bAbI tasks.
   {relnet} data fetch
   {relnet} train --data data/babi/10k --task 1

   # Ask in a browser: run this, and open the address that it prints.
   {relnet} ui --store {store}"""
