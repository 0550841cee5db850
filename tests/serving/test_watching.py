"""Watched questions on a real server, and the alert that a real Prometheus makes of one."""

import json
import os
import signal
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from relnet.registry.store import open_store
from serving.config import LOOPBACK
from serving.supervisor.network import call, free_ports
from serving.supervisor.watches import MAX_KEYS, series_of
from tests.helpers.histories import BY_USER, FAILURES, append, logins, logins_model
from tests.helpers.support import Server, program, running, status_of, wait_for

ODD_USER = 'a"} 9 \\n{{ x }}'


def watch(name, question, history="a.log", **more):
    given = {"name": name, "task": "logins", "history": history, "question": question, **more}
    return "[[watch]]\n" + "".join(f"{key} = {json.dumps(one)}\n" for key, one in given.items())


WATCHES = (
    watch("all", FAILURES)
    + watch("users", BY_USER)
    + watch("recent", FAILURES, "b.log", since="1h")
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watching")
    (store := open_store(str(folder / "store"))).promote(store.add(logins_model().archive))
    (folder / "logs").mkdir()
    (folder / "logs/a.log").write_text(logins(0, 3).replace("u2", ODD_USER))
    (folder / "logs/b.log").write_text(logins(0, 3))
    (folder / "watch.toml").write_text(WATCHES)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    flags = ["--histories", folder / "logs", "--watch", folder / "watch.toml", "--hang-seconds", 3]
    with Server(folder / "store", folder / "log", *flags) as server:
        yield server.wait_until_ready()


def samples(server, metric="relnet_answer"):
    families = text_string_to_metric_families(
        call(LOOPBACK, server.ops_port, "/metrics")[1].decode()
    )
    own = (one for family in families for one in family.samples if one.name == metric)
    return {(one.labels.get("name"), one.labels.get("key")): one.value for one in own}


def test_a_count_and_a_table_become_series_whose_keys_stay_text(server):
    wait_for(lambda: len(samples(server)) == 5)

    users = {("users", one): 1 for one in ("u0", "u1", ODD_USER)}
    assert samples(server) == {("all", ""): 3, ("recent", ""): 0, **users}
    assert 0.5 < samples(server, "relnet_answer_score")["all", None] < 0.9
    assert samples(server, "relnet_answer_age_seconds")["all", None] < 60


def test_a_changed_file_is_taken_up_and_a_bad_one_is_not(server, folder):
    more = watch("untaught", "Why?") + watch("nowhere", FAILURES, "none.log")
    (path := folder / "watch.toml").write_text(WATCHES + more + watch("new", FAILURES))
    wait_for(
        lambda: ("new", "") in samples(server) and "'untaught' has no" in server.log.read_text()
    )
    present = samples(server, "relnet_answer_present")
    assert {name for (name, _), value in present.items() if not value} == {"untaught", "nowhere"}
    assert not {"untaught", "nowhere"} & {name for name, _ in samples(server)}

    path.write_text(WATCHES + watch("late", FAILURES, since="soon"))
    wait_for(lambda: server.metric("relnet_watch_file_refused"))
    assert ("new", "") in samples(server)

    path.write_text(WATCHES)
    wait_for(lambda: ("new", "") not in samples(server))
    assert not server.metric("relnet_watch_file_refused")


def test_prometheus_fires_an_alert_from_a_watched_question_and_clears_it(server, folder):
    (port,) = free_ports(1)
    rule = {"alert": "Failures", "expr": 'relnet_answer{name="recent"} > 2'}
    (folder / "rules.yaml").write_text(json.dumps({"groups": [{"name": "own", "rules": [rule]}]}))
    job = {"job_name": "relnet", "static_configs": [{"targets": [f"{LOOPBACK}:{server.ops_port}"]}]}
    every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    settings = {"global": every, "rule_files": ["rules.yaml"], "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]

    def firing():
        alerts = json.loads(call(LOOPBACK, port, "/api/v1/alerts")[1])["data"]["alerts"]
        return [float(one["value"]) for one in alerts if one["state"] == "firing"]

    with running(
        [*command, f"--web.listen-address={LOOPBACK}:{port}"],
        lambda: status_of(port, "/-/ready") == 200,
        cwd=folder,
    ):
        append(log := folder / "logs/b.log", logins(-3, 0, start=datetime.now(UTC)))
        assert wait_for(firing) == [3]
        log.write_text("")
        wait_for(lambda: not firing())

    assert samples(server)["recent", ""] == 0


@pytest.mark.slow
def test_a_server_that_stops_answering_fails_both_probes_and_passes_them_again(server):
    java = next(one for one in server.children() if one.name() == "java")

    os.kill(java.pid, signal.SIGSTOP)
    try:
        wait_for(lambda: status_of(server.ops_port, "/livez") == 503)
        assert not server.is_ready()
        wait_for(lambda: "no request gets a reply" in server.log.read_text())
    finally:
        os.kill(java.pid, signal.SIGCONT)

    wait_for(server.is_ready)
    assert status_of(server.ops_port, "/livez") == 200


@pytest.mark.parametrize(
    ("items", "series"),
    [
        (["1,250.5"], {"": 1250.5}),
        (["-$12.50"], {"": -12.5}),
        (["1700 MB"], {"": 1700}),
        (["12.5%"], {"": 12.5}),
        (["false"], {"": 0}),
        (["yes"], {"yes": 1}),
        (["10.0.0.1"], {"10.0.0.1": 1}),
        (["1,2,3"], {"1,2,3": 1}),
        (["12 Mar"], {"12 Mar": 1}),
        (["nan"], {"nan": 1}),
        (["22", "80"], {"22": 1, "80": 1}),
        ([], {}),
    ],
)
def test_an_answer_is_a_number_or_else_its_items_are_keys(items, series):
    assert series_of({"items": items}) == (series, 0)


def test_a_long_table_keeps_its_largest_rows():
    rows = [[f"k{n}", n] for n in range(MAX_KEYS + 20)] + [["k119", 1], ["none", None]]

    kept, left_out = series_of({"items": [key for key, _ in rows], "table": {"rows": rows}})

    assert (kept, left_out) == ({f"k{n}": n for n in range(20, MAX_KEYS + 20)}, 22)
