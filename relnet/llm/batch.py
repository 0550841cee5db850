"""Sending many prompts: keeping their replies, and telling a story's fault from the endpoint's."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from relnet.errors import InputError, RelnetError
from relnet.files.whole_files import replacing
from relnet.llm.client import Client, connected
from relnet.llm.config import LabelConfig
from relnet.llm.replies import Reason, Reply
from relnet.llm.tokens import Messages

# Given a prompt's place and a reply, it says for each question whether that can be read.
Readable = Callable[[int, str], Sequence[bool]]

_FAULTS = (Reason.FAILED, Reason.REFUSED)
_SUSPECT = 3  # Replies in a row with no answer, after which the endpoint may be at fault.
_MAX_USELESS = 50  # Before the first that can be read. The model or its options are then at fault.
_ADVICE = "check --llm-model and --llm-options"
_RESUME = "run the same command again, which sends only what is missing"


class Batch:
    def __init__(
        self, config: LabelConfig, prompts: Sequence[Messages], readable: Readable
    ) -> None:
        self._config, self._prompts, self._readable = config, prompts, readable
        self._cached = {at: text for at in range(len(prompts)) if (text := self._read(at))}
        self.unsent = [at for at in range(len(prompts)) if at not in self._cached]

    def replies(self) -> Iterator[Reply]:
        """Yield them in order, or raise if the fault is in the endpoint and not in some stories."""
        Path(self._config.cache).mkdir(parents=True, exist_ok=True)  # Before anything is paid for.
        with connected(self._config, self._config.concurrency) as client:
            answered, unanswered = next(iter(self._cached), None), list[Reply]()
            for at, reply in enumerate(self._in_order(client)):
                if at not in self._cached and self._is_useful(at, reply):
                    answered, unanswered = at, []
                elif at not in self._cached:
                    unanswered.append(reply)
                is_last = self.unsent[-1:] == [at] and any(x.reason in _FAULTS for x in unanswered)
                if len(unanswered) == _SUSPECT or is_last:
                    self._check_endpoint(client, answered)
                    unanswered = []
                if answered is None and at + 1 == min(_MAX_USELESS, len(self._prompts)) >= _SUSPECT:
                    raise InputError(f"no reply could be used: {reply.text[:300]}; {_ADVICE}")
                yield reply

    def _is_useful(self, at: int, reply: Reply) -> bool:
        return not reply.reason and any(self._readable(at, reply.text))

    def _in_order(self, client: Client) -> Iterator[Reply]:
        """Only a few are sent ahead, so that a check of the endpoint does not wait for them all."""
        waiting, sent = iter(self.unsent), dict[int, Future[Reply]]()
        for at in range(len(self._prompts)):
            while len(sent) < 4 * self._config.concurrency and (own := next(waiting, -1)) >= 0:
                sent[own] = client.send(self._prompts[own], partial(self._keep, own))
            yield sent.pop(at).result() if at in sent else Reply(self._cached[at])

    def _check_endpoint(self, client: Client, answered: int | None) -> None:
        """Send a prompt that it has answered before, or else the last."""
        reply = client.send(self._prompts[-1 if answered is None else answered]).result()
        if reply.reason == Reason.FAILED:
            raise RelnetError(f"{reply.text}; {_RESUME}")
        if reply.reason == Reason.REFUSED or (reply.reason and answered is not None):
            raise InputError(f"{reply.text}; {_ADVICE}, then {_RESUME}")

    def _keep(self, at: int, text: str) -> None:
        if all(self._readable(at, text)):
            (path := self._path(at)).parent.mkdir(exist_ok=True)
            with replacing(path) as file:
                file.write(json.dumps([text, None]).encode())

    def _read(self, at: int) -> str | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            text, reason = json.loads(self._path(at).read_bytes())
            return text if not reason and all(self._readable(at, text)) else None
        return None

    def _path(self, at: int) -> Path:
        """Its name is a hash, so the cache holds neither the prompt nor the key."""
        config = self._config
        asked = [config.llm_url, config.llm_model, config.request_options(), self._prompts[at]]
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        return Path(config.cache, digest[:2], f"{digest}.json")
