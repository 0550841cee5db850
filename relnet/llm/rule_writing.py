"""Having a language model write a rule, and telling it what became of each try."""

from typing import NamedTuple

from relnet.answering.whole_log import Outcome, WholeLog
from relnet.errors import InputError, RelnetError, RuleError
from relnet.llm.client import Client
from relnet.llm.config import LlmConfig
from relnet.llm.outline import Outline
from relnet.llm.replies import Reason, Reply
from relnet.llm.rule_prompt import (
    FIRST_QUESTION,
    FIRST_REPLY,
    INSTRUCTIONS,
    STRINGS,
    read_draft,
    to_rule,
)
from relnet.llm.tokens import Messages, count_tokens, estimate_tokens, shortened
from relnet.rules.questions import Question
from relnet.rules.routing import Route, exact_route
from relnet.rules.rule import Rule
from relnet.rules.running import arguments_of
from relnet.rules.sql.statements import statement

TRIES = 3

_RETRY_SHARE = 0.15  # Of a prompt's tokens, for a reply and what became of it.
_QUESTION_TOKENS, _LEAST_FOR_LOG = 200, 600


class Written(NamedTuple):
    """It has a route and its outcome, or else the reason why the log cannot answer."""

    route: Route | None = None
    outcome: Outcome | None = None
    reason: str | None = None
    is_settled: bool = True  # It found something, or the model confirmed that there is nothing.


class _Retry(Exception):
    """What to tell the model, and the words by which to choose more patterns for it."""

    def __init__(self, message: str, sought: str = "") -> None:
        super().__init__(message)
        self.sought = sought


def outline_of(log: WholeLog, config: LlmConfig) -> Outline:
    others = estimate_tokens(_messages("", " ", "")) + _QUESTION_TOKENS
    if (tokens := int(config.max_prompt_tokens * (1 - _RETRY_SHARE)) - others) < _LEAST_FOR_LOG:
        least = round((others + _LEAST_FOR_LOG) / (1 - _RETRY_SHARE) + 50, -2)
        raise InputError(f"--max-prompt-tokens must be at least {least:,.0f} to describe a log")
    return Outline(log, tokens)


class RuleWriter:
    def __init__(self, log: WholeLog, outline: Outline, text: str, config: LlmConfig) -> None:
        self._log, self._outline, self._config = log, outline, config
        self._question = Question(text, log.date_order)
        beyond = max(0, count_tokens(text) - _QUESTION_TOKENS)
        self.prompt = _messages(outline.start, outline.near(text, outline.spare - beyond), text)
        if estimate_tokens(self.prompt) > config.max_prompt_tokens * (1 - _RETRY_SHARE):
            raise InputError("the question is too long for --max-prompt-tokens")
        self.requests = self.tokens = 0
        self._empty: Written | None = None  # The last rule, if that found nothing.

    def write(self, client: Client) -> Written:
        messages = self.prompt
        while True:
            reply = client.send(messages).result()
            self.requests, self.tokens = self.requests + 1, self.tokens + reply.tokens
            try:
                return self._tried(reply)
            except _Retry as retry:
                if self.requests < TRIES:
                    messages = self._again(messages, reply.text, retry)
                elif self._empty:
                    return self._empty
                else:
                    why = f"the language model wrote no working rule in {TRIES} tries: {retry}"
                    raise RelnetError(why) from None

    def _tried(self, reply: Reply) -> Written:
        before, self._empty = self._empty, None
        if reply.reason == Reason.TOO_LONG:
            raise InputError(f"the prompt is too long: {reply.text}; lower --max-prompt-tokens")
        if reply.reason in (Reason.FAILED, Reason.REFUSED):
            raise RelnetError(reply.text)
        try:
            if reply.reason:
                raise RuleError(reply.text)
            draft = read_draft(reply.text)
            if draft.cannot and not draft.where:
                return Written(reason=str(draft.cannot))
            if draft.find and not draft.where:
                words = draft.find if isinstance(draft.find, str) else " ".join(draft.find)
                raise _Retry("Now give a rule, or `cannot`.", words)
            route = self._route(to_rule(draft, self._question, self._config.llm_model or ""))
            outcome = self._log.run(route.rule, route.values)
            if outcome.has_unusual_value:
                raise RuleError("a value lacks the type that its place needs; write a constant")
        except RuleError as error:
            # DuckDB may go on to list every overload of a function.
            raise _Retry(
                f"That failed: {str(error).partition('Candidate functions')[0].strip()}"
            ) from None
        is_confirmed = before and before.route and _is_same(before.route.rule, route.rule)
        if is_confirmed or (outcome.matches and outcome.answer):
            return Written(route, outcome)
        self._empty = Written(route, outcome, is_settled=False)
        fault = "`select` gave no value" if outcome.matches else "`where` took no entry"
        advice = "Correct the rule, or if that is right, send the same rule again."
        if any(one.time and one.time.has_date for one in route.values.values()):
            bound = dict.fromkeys(arguments_of(statement(route.rule), route.values)[0])
            advice = f"Its values were bound as {', '.join(bound)}. {advice}"
        raise _Retry(f"Its {fault}. {advice}", " ".join(STRINGS.findall(route.rule.where)))

    def _route(self, rule: Rule) -> Route:
        """It is matched with its question as it will be with later ones."""
        if route := exact_route([rule], self._question.text, self._log.date_order):
            return route
        raise RuleError("its values do not stand apart in the question; write constants")

    def _again(self, sent: Messages, reply: str, retry: _Retry) -> Messages:
        """The try before stays too, if there is room."""
        left = self._config.max_prompt_tokens - estimate_tokens(self.prompt) - 20
        said, told = shortened(reply, left // 2), shortened(str(retry), left // 4)
        left -= count_tokens(said) + count_tokens(told)
        near = self.prompt[-1]["content"]
        if retry.sought and (more := self._outline.near(retry.sought, left - 10, near)):
            told = f"More about the log:\n{more}\n{told}"
        turn = [{"role": "assistant", "content": said}, {"role": "user", "content": told}]
        has_room = estimate_tokens([*sent, *turn]) <= self._config.max_prompt_tokens
        return [*(sent if has_room else self.prompt), *turn]


def _messages(start: str, near: str, question: str) -> Messages:
    more = f"More about the log:\n{near}\n" * bool(near)
    return [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": f"{start}\nQuestion: {FIRST_QUESTION}"},
        {"role": "assistant", "content": FIRST_REPLY},
        {"role": "user", "content": f"{more}Question: {question}"},
    ]


def _is_same(one: Rule, other: Rule) -> bool:
    return one.sql.split() == other.sql.split()
