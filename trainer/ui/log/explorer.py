"""What the Log view can ask for. Each public method takes a request and returns its reply."""

import shlex
from pathlib import Path

import msgspec

from relnet.answering.prediction import table_of
from relnet.answering.whole_log import WholeLog
from relnet.data.records import check_question
from relnet.errors import InputError
from relnet.llm.asking import Asker
from relnet.llm.config import LlmConfig
from relnet.llm.saved_rules import save_rule, saved_rules
from relnet.rules.rule import Rule
from relnet.rules.rules_file import check_rule
from relnet.rules.running import bound
from relnet.rules.sql.statements import statement
from trainer.ui import requests
from trainer.ui.log.viewer import LogViewer
from trainer.ui.log.wordings import worded_rule
from trainer.ui.requests import Json


class Explorer:
    """Threads may share it, so a slow language model holds up nothing else."""

    def __init__(self, name: str, log: WholeLog, rules_file: Path, llm: LlmConfig) -> None:
        saved_rules(rules_file)  # A bad file is refused before the log is read.
        self._name, self._log, self._file, self._llm = name, log, rules_file, llm
        self._viewer, self._asker = LogViewer(log), Asker(log, llm)
        # The language model's rules and their questions, by the SQL that the page was given.
        self._written: dict[tuple[str, str], tuple[Rule, str]] = {}

    def about(self, _: requests.Nothing) -> Json:
        model = self._llm.llm_model if self._llm.has_model else None
        return {"name": self._name, "warnings": self._log.warnings, "language_model": model}

    def entries(self, asked: requests.Listing) -> Json:
        return self._viewer.view(asked)

    def value(self, asked: requests.ClickedValue) -> Json:
        return self._viewer.value(asked.clicks, asked.position, asked.number)

    def answer(self, asked: requests.Clicked) -> Json:
        """Return the rule that the clicks make, and its answer on the whole log."""
        sql = {
            "where": self._viewer.where(asked.clicks),
            "select": self._viewer.select(asked.clicks),
        }
        rule = check_rule({"name": "draft", "questions": ["draft"], **sql})
        outcome, own = self._log.run(rule, {}), statement(rule)
        written = self._written.get((rule.where, rule.select))
        return sql | {
            "items": list(outcome.answer),
            "table": table_of(outcome.answer),
            "is_cut": outcome.is_cut,
            "reads_pattern": "pattern" in own.columns and not own.has_star,
            "written_by_model": written and written[0].written_by_model,
        }

    def write(self, asked: requests.Worded) -> Json:
        """Have the language model write a rule, and return its SQL with the question's values."""
        if not self._llm.has_model:
            raise InputError("start relnet ui with --llm-url and --llm-model to ask in words")
        route, _, reason, _ = self._asker.write(asked.question)
        if route is None:
            raise InputError(f"{self._llm.llm_model} says that the log cannot answer: {reason}")
        where = bound(route.rule.where, route.values, is_written=True)
        select = bound(route.rule.select, route.values, is_written=True, is_select=True)
        self._written[where, select] = route.rule, asked.question.strip()
        return {"where": where, "select": select}

    def save(self, asked: requests.Worded) -> Json:
        sql = self._viewer.where(asked.clicks), self._viewer.select(asked.clicks)
        wording = check_question(asked.question).strip()
        if {"{", "}"} & set(wording):
            raise InputError("write the question with a real value, which then becomes a slot")
        rule, question = self._written.get(sql, (None, None))
        if rule is None or question != wording:
            model = rule.written_by_model if rule else ""
            rule = worded_rule(self._log, *sql, wording)
            rule = msgspec.structs.replace(rule, written_by_model=model)
        saved = save_rule(self._file, rule)
        return self.saved(requests.Nothing()) | {"wording": saved.wordings[0].text}

    def saved(self, _: requests.Nothing) -> Json:
        command = ["relnet", "train", "--task", "log", "--rules", str(self._file)]
        if start := self._log.config.entry_start:  # Or the task would split the log otherwise.
            command += "--entry-start", start
        return {
            "file": str(self._file),
            "wordings": [rule.wordings[0].text for rule in saved_rules(self._file)],
            "command": shlex.join(command),
        }
