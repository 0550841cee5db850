"""Logs of four made-up systems, with questions whose answers are worked out from their events.

Between them they ask for everything that a rule can do. Each kind of question has a wording for
training, and another that training never has.
"""

import json
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from types import SimpleNamespace as Event
from typing import Any, NamedTuple

Events = Sequence[Event]


class Kind(NamedTuple):
    wordings: tuple[str, str]  # In these, `a` and `b` are two of the log's events.
    answer: Callable[[Events, Event, Event], object]  # None, if that cannot be asked of this log.


class System(NamedTuple):
    events: Callable[[random.Random, int], Iterator[Event]]
    kinds: dict[str, Kind]


def records(
    name: str, each: int, seed: int, wording: int = 0, lines: int = 120
) -> list[dict[str, Any]]:
    """Return `each` questions of every kind. One of every kind is about the same log."""
    system, rng, made = SYSTEMS[name], random.Random(f"{name} {seed}"), list[dict[str, Any]]()
    for _ in range(each):
        events = list(system.events(rng, rng.randint(lines // 2, lines)))
        context = "\n".join(event.line for event in events)
        for title, kind in system.kinds.items():
            for a, b in (sorted(rng.sample(events, 2), key=lambda e: e.at) for _ in range(20)):
                if (answer := kind.answer(events, a, b)) is not None:
                    question = kind.wordings[wording].format(a=a, b=b)
                    items = list(map(str, answer if isinstance(answer, list) else [answer]))
                    made.append({"context": context, "question": question, "answer": items})
                    made[-1]["kind"] = title
                    break
    return made


def _times(rng: random.Random, count: int) -> Iterator[datetime]:
    at = datetime(2026, rng.randint(1, 12), rng.randint(1, 28), rng.randint(0, 20))
    for _ in range(count):
        yield (at := at + timedelta(seconds=rng.randint(1, 40)))


def _web(rng: random.Random, count: int) -> Iterator[Event]:
    nets = rng.choices(["10.4", "172.16", "198.51", "203.0"], k=max(6, count // 200))
    ips = [f"{net}.{rng.randrange(256)}.{rng.randrange(256)}" for net in nets]
    paths = ["/login", "/api/v1/orders", "/api/v1/cart", "/search", "/static/app.js", "/health"]
    for at in _times(rng, count):
        e = Event(at=at, ip=rng.choice(ips), path=rng.choice(paths), size=rng.randint(40, 90_000))
        e.method = rng.choice(["GET", "GET", "POST", "DELETE"])
        e.status, e.ms = rng.choice([200, 200, 200, 302, 404, 500]), rng.randint(1, 4_000)
        e.line = f'{e.ip} - - [{at:%d/%b/%Y:%H:%M:%S} +0000] "{e.method} {e.path} HTTP/1.1" '
        e.line += f"{e.status} {e.size} rt={e.ms / 1000:.3f}"
        yield e


def _payments(rng: random.Random, count: int) -> Iterator[Event]:
    people = rng.sample(["mika", "noor", "olu", "pia", "ravi", "sven", "tomo", "uma", "vik"], 5)
    for at in _times(rng, count):
        e = Event(at=at, user=rng.choice(people), order=f"ord-{rng.randint(1_000, 9_999)}")
        e.what = rng.choice(["charge captured"] * 4 + ["charge declined", "refund issued"])
        e.amount = Decimal(rng.randint(100, 30_000)).scaleb(-2)
        e.shop = rng.choice(["north", "south", "online"])
        shown = {"ts": f"{at:%Y-%m-%dT%H:%M:%SZ}", "msg": e.what, "user": e.user, "shop": e.shop}
        e.line = json.dumps(shown | {"order": e.order, "amount": float(e.amount)})
        yield e


def _backups(rng: random.Random, count: int) -> Iterator[Event]:
    hosts = [f"srv-{number:02}" for number in rng.sample(range(1, 60), 5)]
    people = ["Anke Böhm", "Jörg von Stein", "Mia Krüger", "Tarek Yilmaz", "Ute Roth"]
    for at in _times(rng, count):
        e = Event(at=at, host=rng.choice(hosts), who=rng.choice(people), kind=rng.randrange(4))
        e.mb = rng.choice([rng.randint(10, 900), rng.randint(1, 9) * 1000])
        e.seconds = rng.choice([rng.randint(5, 59), rng.randint(1, 9) * 60])
        size = f"{e.mb // 1000} GB" if e.mb >= 1000 else f"{e.mb} MB"
        took = f"{e.seconds // 60} min" if e.seconds >= 60 else f"{e.seconds} s"
        what = [f"Sicherung fertig, {size} in {took}"] * 2 + ["Sicherung fehlgeschlagen"]
        what.append(f"Neustart durch {e.who}, geplant")
        e.line = f"{at:%d.%m.%Y %H:%M:%S} [{e.host}] {what[e.kind]}"
        yield e


def _cluster(rng: random.Random, count: int) -> Iterator[Event]:
    nodes = [f"node{number}" for number in rng.sample(range(1, 40), 4)]
    pods = [f"{app}-{rng.getrandbits(20):05x}" for app in ("api", "web", "queue") * 4]
    for at in _times(rng, count):
        e = Event(at=at, node=rng.choice(nodes), pod=rng.choice(pods), code=rng.choice([1, 2, 137]))
        e.kind = rng.choices(["started", "exited", "evicted", "probe"], [5, 4, 1, 4])[0]
        what = {
            "started": f"Started container in pod {e.pod}",
            "exited": f"Container in pod {e.pod} exited with code {e.code}",
            "evicted": f"Pod {e.pod} was evicted: memory pressure",
            "probe": f"Liveness probe failed for pod {e.pod}",
        }[e.kind]
        e.line = f"{at:%b %d %H:%M:%S} {e.node} kubelet[{rng.randint(300, 999)}]: {what}"
        yield e


def _where(events: Events, **wanted: object) -> list[Event]:
    return [e for e in events if all(getattr(e, name) == value for name, value in wanted.items())]


def _commonest(values: Iterable[str]) -> str | None:
    (first, most), (_, second) = Counter(values).most_common(2)
    return first if most > second else None


def _mean(values: Sequence[Decimal]) -> Decimal | None:
    return (Decimal(sum(values)) / len(values)).quantize(_CENT, ROUND_HALF_UP) if values else None


def _done(events: Events, host: str) -> list[Event]:
    return [e for e in events if e.host == host and e.kind < 2]


def _span(events: Events) -> int | None:
    return int((events[-1].at - events[0].at).total_seconds()) if len(events) > 1 else None


_CENT = Decimal("0.01")
_WEB = {
    "count": Kind(
        ("How many requests came from {a.ip}?", "What is the number of requests from {a.ip}?"),
        lambda log, a, _: len(_where(log, ip=a.ip)),
    ),
    "count, two values": Kind(
        (
            "How many requests from {a.ip} got status {b.status}?",
            "Count the {b.status} responses to {a.ip}.",
        ),
        lambda log, a, b: len(_where(log, ip=a.ip, status=b.status)),
    ),
    "count above": Kind(
        ("How many responses were over {a.size} bytes?", "How many replies exceed {a.size} bytes?"),
        lambda log, a, _: sum(e.size > a.size for e in log),
    ),
    "count between": Kind(
        (
            "How many requests arrived between {a.at:%H:%M:%S} and {b.at:%H:%M:%S}?",
            "Count the requests from {a.at:%H:%M:%S} to {b.at:%H:%M:%S}.",
        ),
        lambda log, a, b: sum(a.at.time() <= e.at.time() <= b.at.time() for e in log),
    ),
    "sum": Kind(
        ("How many bytes were sent to {a.ip}?", "What is the total of bytes that {a.ip} received?"),
        lambda log, a, _: sum(e.size for e in _where(log, ip=a.ip)),
    ),
    "field of the greatest": Kind(
        ("Which path had the slowest request?", "What path was slowest?"),
        lambda log, *_: max(log, key=lambda e: e.ms).path,
    ),
    "commonest": Kind(
        ("Which client made the most requests?", "Who was the busiest client?"),
        lambda log, *_: _commonest(e.ip for e in log),
    ),
}
_PAYMENTS = {
    "sum": Kind(
        ("How much was captured from {a.user}?", "What is the total captured for {a.user}?"),
        lambda log, a, _: (
            f"{sum(e.amount for e in _where(log, user=a.user, what='charge captured')):.2f}"
        ),
    ),
    "mean": Kind(
        ("What was the mean amount in the {a.shop} shop?", "Average amount for shop {a.shop}?"),
        lambda log, a, _: _mean([e.amount for e in _where(log, shop=a.shop)]),
    ),
    "list": Kind(
        ("Which orders of {a.user} were declined?", "List the declined orders for {a.user}."),
        lambda log, a, _: [e.order for e in _where(log, user=a.user, what="charge declined")],
    ),
    "any": Kind(
        ("Did {a.user} get a refund in the {a.shop} shop?", "Any refund for {a.user} at {a.shop}?"),
        lambda log, a, _: (
            "yes" if _where(log, user=a.user, shop=a.shop, what="refund issued") else "no"
        ),
    ),
    "least": Kind(
        ("What was the smallest amount for {a.user}?", "What is the lowest amount of {a.user}?"),
        lambda log, a, _: min(e.amount for e in _where(log, user=a.user)),
    ),
}
_BACKUPS = {
    "sum, with units": Kind(
        ("Wie viel hat {a.host} gesichert?", "Wie viel wurde auf {a.host} insgesamt gesichert?"),
        lambda log, a, _: f"{sum(e.mb for e in _done(log, a.host))} MB",
    ),
    "above, with units": Kind(
        (
            "Wie viele Sicherungen dauerten länger als {a.seconds} s?",
            "Wie oft brauchte eine Sicherung länger als {a.seconds} s?",
        ),
        lambda log, a, _: sum(e.kind < 2 and e.seconds > a.seconds for e in log),
    ),
    "last, several words": Kind(
        ("Wer hat {a.host} zuletzt neu gestartet?", "Von wem wurde {a.host} zuletzt gestartet?"),
        lambda log, a, _: [e.who for e in _where(log, host=a.host, kind=3)][-1:],
    ),
    "count, by a name": Kind(
        ("Wie viele Neustarts machte {a.who}?", "Wie viele Neustarts gab es durch {a.who}?"),
        lambda log, a, _: len(_where(log, who=a.who, kind=3)),
    ),
}
_CLUSTER = {
    "distinct": Kind(
        (
            "How many different pods exited on {a.node}?",
            "Number of distinct pods that exited on {a.node}?",
        ),
        lambda log, a, _: len({e.pod for e in _where(log, node=a.node, kind="exited")}),
    ),
    "first": Kind(
        ("On which node was {a.pod} first started?", "Where did {a.pod} start first?"),
        lambda log, a, _: [e.node for e in _where(log, pod=a.pod, kind="started")][:1],
    ),
    "duration": Kind(
        (
            "How many seconds lie between the first and last failed probe on {a.node}?",
            "For how many seconds did probes fail on {a.node}?",
        ),
        lambda log, a, _: _span(_where(log, node=a.node, kind="probe")),
    ),
    "any": Kind(
        ("Was {a.pod} evicted?", "Did {a.pod} ever get evicted?"),
        lambda log, a, _: "yes" if _where(log, pod=a.pod, kind="evicted") else "no",
    ),
    "count after": Kind(
        (
            "How many containers exited with code {a.code} after {a.at:%H:%M:%S}?",
            "After {a.at:%H:%M:%S}, how many exits had code {a.code}?",
        ),
        lambda log, a, _: sum(e.at > a.at for e in _where(log, kind="exited", code=a.code)),
    ),
}
SYSTEMS = {
    "web": System(_web, _WEB),
    "payments": System(_payments, _PAYMENTS),
    "backups": System(_backups, _BACKUPS),
    "cluster": System(_cluster, _CLUSTER),
}
