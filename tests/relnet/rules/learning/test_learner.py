"""Finding rules from labels."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from benchmarks import made_up_logs
from relnet.rules.rules_file import format_rules
from tests.helpers.rules import given, learn, written


def kind(system, name, count=10, seed=0):
    return [one for one in made_up_logs.records(system, count, seed) if one["kind"] == name]


def answers(rules, records):
    """Return each question's best answer and its score."""
    return [(list(one.answers[0]), one.ruling.scores[0]) for one in given(rules, records)]


def assert_exact(rules, records):
    assert [answer for answer, _ in answers(rules, records)] == [r["answer"] for r in records]


@pytest.mark.parametrize("system", made_up_logs.SYSTEMS)
def test_ten_labels_of_each_kind_give_exact_answers_on_longer_logs(system):
    rules = learn(made_up_logs.records(system, 10, seed=0, lines=120))

    assert (len(rules.rules), rules.others) == (len(made_up_logs.SYSTEMS[system].kinds), ())
    longer = made_up_logs.records(system, 3, seed=1, lines=600)
    assert_exact(rules, longer)
    assert_exact(written(format_rules(rules.rules)), longer)


def test_a_wrong_label_is_survived_and_named():
    records = kind("web", "sum")
    right, records[3]["answer"] = records[3]["answer"], ["12345"]

    rules = learn(records)

    (rule,) = (one.present() for one in rules.rules)
    (wrong,) = rule.disagreeing
    assert (wrong.question, wrong.label, wrong.given) == (records[3]["question"], "12345", *right)
    assert rule.record == "fits 9 of 10 labels"
    assert_exact(rules, kind("web", "sum", seed=1))


@pytest.mark.parametrize("name", ["count", "sum", "count between"])
@pytest.mark.slow
def test_labels_that_belong_to_other_questions_give_no_rule(name):
    records = kind("web", name)
    moved = [r | {"answer": records[at - 3]["answer"]} for at, r in enumerate(records)]

    rules = learn(moved)

    assert not rules.rules
    assert rules.others


def test_one_label_never_makes_a_sure_rule():
    rules = learn(records := kind("web", "sum", count=1))

    ((answer, score),) = answers(rules, records)
    assert answer == records[0]["answer"]
    assert score <= 0.5


def test_wordings_that_ask_the_same_share_a_rule_and_others_do_not():
    counts = kind("web", "count")
    reworded = [
        r | {"question": r["question"].replace("came from", "were made by")} for r in counts
    ]

    rules = learn([*counts[:8], *reworded[8:], *kind("web", "sum")])

    assert sorted((len(one.wordings), one.labels) for one in rules.rules) == [(1, 10), (2, 10)]


def jobs(seed, unit=" ms", count=10):
    rng, records = random.Random(seed), []
    for _ in range(count):
        runs = [(rng.choice(["ada", "bo", "cy"]), rng.randint(1, 999)) for _ in range(20)]
        lines = [f"10:00:{at:02} job of {who} took {ms} ms" for at, (who, ms) in enumerate(runs)]
        total = sum(ms for who, ms in runs if who == runs[0][0])
        answer = f"{total / 1000:.3f} s" if unit == " s" else f"{total}{unit}"
        question = f"How long did {runs[0][0]} work?"
        records.append({"context": "\n".join(lines), "question": question, "answer": [answer]})
    return records


@pytest.mark.parametrize("unit", ["", " ms", " s"])
def test_the_answer_is_written_in_the_unit_of_the_labels(unit):
    assert_exact(learn(jobs(0, unit, count=30)), jobs(1, unit))


def test_rules_that_fit_alike_split_the_score_where_they_disagree():
    def record(number, *owners):
        lines = [f"10:00:0{at} ticket INC-{number} given to {who}" for at, who in enumerate(owners)]
        lines += [f"10:00:1{n} ticket INC-{n} given to agent{20 + n}" for n in range(9)]
        question = f"Who has INC-{number}?"
        return {"context": "\n".join(lines), "question": question, "answer": [owners[0]]}

    rules = learn([record(100 + n, f"agent{n}") for n in range(10)])

    (_, agreed), (_, split) = answers(rules, [record(50, "agent3"), record(50, "agent3", "agent4")])
    assert agreed > 0.9
    assert split < 0.6


@pytest.mark.parametrize("stamp", ["2025年05月09日 10:00:{:02}", "20250509-10:00:{:02}:606|"])
def test_a_list_keeps_the_numeric_order_of_its_labels_whatever_the_times_look_like(stamp):
    def record(rng):
        scans = [(rng.choice("abc"), rng.choice([8, 22, 53, 443, 3389, 10250])) for _ in range(12)]
        lines = [f"{stamp.format(at)} host-{h}1 opened port {p}" for at, (h, p) in enumerate(scans)]
        ports = sorted({port for host, port in scans if host == scans[0][0]})
        question = f"Which ports did host-{scans[0][0]}1 open?"
        return {"context": "\n".join(lines), "question": question, "answer": list(map(str, ports))}

    records = [record(random.Random(seed)) for seed in range(20)]

    assert_exact(learn(records[:10]), records[10:])


def shop(rng):
    """Return a made-up log, its requests, and each job's seconds if it ends."""
    lines, requests, jobs, running = [], [], {}, []
    for at in range(0, 3_000, 30):
        stamp, draw = f"2026-03-12 10:{at // 60:02}:{at % 60:02}", rng.random()
        if draw < 0.2:
            running.append((job := f"job-{rng.randrange(10**5)}", at))
            jobs[job] = None
            lines.append(f"{stamp} worker: started {job}")
        elif draw < 0.35 and running:
            job, start = running.pop(rng.randrange(len(running)))
            jobs[job] = at - start
            lines.append(f"{stamp} worker: {job} finished")
        else:
            user = rng.choices(["app", "cron", "ops", "web", "etl"], [16, 8, 4, 2, 1])[0]
            verb, status = rng.choice(["read", "wrote", "deleted"]), rng.choice(STATUSES)
            requests.append((user, verb, status, size := rng.randrange(90_000)))
            lines.append(f"{stamp} db: {user}@shop {verb} rows, status {status}, size {size}")
    return "\n".join(lines), requests, jobs


def top_three(requests):
    counts = Counter(user for user, *_ in requests).most_common(4)
    return [user for user, _ in counts[:3]] if len({n for _, n in counts}) == 4 else None


PACKAGES = ["vim", "libc6", "python3-dev", "zlib1g", "tar", "gcc-12", "perl", "xz-utils"]
STATUSES = [200, 200, 204, 404, 500, 502, 503]
NEW_KINDS = {
    "How many rows were read or deleted?": lambda rs, _: sum(r[1] != "wrote" for r in rs),
    "How many 5xx statuses were there?": lambda rs, _: sum(r[2] >= 500 for r in rs),
    "What share of the entries are from a worker?": lambda rs, _: f"{100 - len(rs)}.0%",
    "What is the p90 size?": lambda rs, _: sorted(r[3] for r in rs)[-(-9 * len(rs) // 10) - 1],
    "Who are the top three users?": lambda rs, _: top_three(rs),
    "What was the longest time until a job finished?": lambda _, js: max(filter(None, js.values())),
    "Which jobs never finished?": lambda _, js: [job for job, took in js.items() if not took],
}


@pytest.mark.parametrize("question", NEW_KINDS)
def test_each_further_kind_is_learnt_from_ten_labels(question):
    made = [shop(random.Random(seed)) for seed in range(40)]
    found = [(text, NEW_KINDS[question](requests, jobs)) for text, requests, jobs in made]
    records = [
        {"context": text, "question": question, "answer": x if type(x) is list else [str(x)]}
        for text, x in found
        if x is not None
    ]

    assert_exact(learn(records[:10]), records[10:20])


@pytest.mark.parametrize(
    "value", ["libstdc++-12-dev", "3.6.1+dfsg+~3.5.14-1", "libc6:amd64", "Ærø"]
)
def test_a_value_with_marks_is_asked_for_and_quoted_whole(value):
    def record(names):
        lines = [
            f"10:00:0{n} installed {a} for {b} today" for n, (a, b) in enumerate(pairwise(names))
        ]
        question = f"What was installed for {names[2]}?"
        return {"context": "\n".join(lines), "question": question, "answer": [names[1]]}

    rules = learn([record(random.Random(n).sample(PACKAGES, 5)) for n in range(10)])

    assert_exact(rules, [record(["a", value, "b", "c"]), record(["a", "b1", value, "c"])])


def syslog(rng, *, folds=0, bytes_sent=True):
    lines, count, total = [], 0, 0
    for second in range(30):
        host, size = f"192.0.2.{rng.randrange(1, 4)}", rng.randrange(10**5)
        repeats = rng.randint(2, 5) if rng.random() < folds else 1
        is_missing = not bytes_sent and second % 3 == 0
        text = f"Failed copy from {host} code 500 {'-' if is_missing else size} tls 1.3"
        text = f"message repeated {repeats} times: [ {text}]" if repeats > 1 else text
        lines.append(f"Mar  3 09:00:{second:02} gate rsync[{rng.randrange(9_999)}]: {text}")
        count += repeats * (host == "192.0.2.1")
        total += size * (host == "192.0.2.1" and not is_missing)
    return "\n".join(lines), count, total


def test_a_count_honours_folded_lines_that_training_never_had():
    def record(seed, folds):
        text, count, _ = syslog(random.Random(seed), folds=folds)
        question = "How many failed copies came from 192.0.2.1?"
        return {"context": text, "question": question, "answer": [str(count)]}

    rules = learn([record(seed, 0) for seed in range(10)])

    assert_exact(rules, [record(seed, 0.3) for seed in range(3)])
    assert rules.rules[0].in_words().endswith("Count them.")


def test_a_missing_value_is_never_its_neighbour():
    def record(seed, bytes_sent):
        text, _, total = syslog(random.Random(seed), bytes_sent=bytes_sent)
        return {"context": text, "question": "How much went to 192.0.2.1?", "answer": [str(total)]}

    (asked,) = given(
        learn([record(seed, True) for seed in range(10)]), [dashed := record(1, False)]
    )

    assert list(asked.answers[0]) == dashed["answer"]
    assert "unread_values" in asked.ruling.doubts


def test_a_script_without_spaces_has_fields_too():
    def record(rng):
        paid = [(rng.choice(["张三", "李四", "王小五"]), rng.randrange(999)) for _ in range(20)]
        lines = [
            f"10:00:{at:02} 用户{who}支付了{n}元, 请勿重复支付" for at, (who, n) in enumerate(paid)
        ]
        total = str(sum(n for who, n in paid if who == paid[0][0]))
        return {
            "context": "\n".join(lines),
            "question": f"{paid[0][0]}一共支付了多少元?",
            "answer": [total],
        }

    records = [record(random.Random(seed)) for seed in range(20)]

    assert_exact(learn(records[:12]), records[12:])


def test_labels_that_are_nearly_all_empty_are_not_sure_and_lend_no_rule():
    def labelled(question, answers):
        logs = (
            "\n".join(f"10:00:0{n} job j{at}{n} ran on host{n}" for n in range(9))
            + f"\n10:01:00 job j{at}0 crashed in module {''.join(own)}" * bool(own)
            for at, own in enumerate(answers)
        )
        own = enumerate(zip(logs, answers, strict=True))
        return [{"context": a, "question": question.format(at), "answer": b} for at, (a, b) in own]

    crashed = labelled("Where did job j{}0 crash?", [["x7/parser"], *[[]] * 9])
    hung = labelled("Where did job j{}0 hang?", [[]] * 10)

    rules = learn(crashed + hung).rules

    assert all(rule.trust <= 0.75 and len(rule.wordings) == 1 for rule in rules)
    assert [rule for rule in rules if "crash" in rule.name]
