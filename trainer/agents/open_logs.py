"""The logs and tasks that agents may read. The latest stay loaded until they change."""

import threading
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from relnet.answering.whole_log import WholeLog
from relnet.errors import InputError, quote
from relnet.files.listing import Part
from relnet.files.parts import LogFile, files_of
from relnet.files.paths import data_path, names_below
from relnet.files.roots import check_name, root_at
from relnet.llm.asking import Asker
from relnet.llm.config import LlmConfig
from relnet.logs.config import LogConfig
from relnet.registry.store import open_store
from relnet.tasks import task_name

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

_MAX_LOADED, _MAX_LISTED = 3, 50


class _Open(NamedTuple):
    parts: list[Part | None]
    asker: Asker


class OpenLogs:
    def __init__(self, folder: str, store: str, config: LogConfig, llm: LlmConfig) -> None:
        self._folder, self._store, self._config, self._llm = (
            data_path(folder).resolve(),
            store,
            config,
            llm,
        )
        if not self._folder.is_dir():
            raise InputError(f"--logs must be a folder, and {self._folder} is none")
        self._root, self._lock = root_at(self._folder), threading.Lock()
        self._open: dict[str, _Open] = {}  # From the least recently used.
        self._predictor: Predictor | None = None

    def listing(self) -> str:
        names = list(islice(names_below(self._folder), _MAX_LISTED + 1))
        more = ", and more" * (len(names) > _MAX_LISTED)
        return f"the files are {', '.join(map(quote, names[:_MAX_LISTED])) or 'none'}{more}"

    def get(self, name: str) -> Asker:
        """A live file comes with its rotated parts, as in a history."""
        files = list[LogFile]()
        with suppress(InputError):
            name = check_name(name)
            files = files_of(self._folder, self._root, name)
        if not (parts := [one.part for one in files]):
            raise InputError(
                f"{quote(name)} is no file or folder within --logs, or has a link to a hidden file "
                f"or out of it; {self.listing()}"
            )
        with self._lock:
            known = self._open.pop(name, None)
            # A window such as the last 15 minutes moves with the clock.
            if not known or known.parts != parts or self._config.since or self._config.until:
                known = _Open(parts, Asker(WholeLog(files, self._config), self._llm))
            self._open = dict([*self._open.items(), (name, known)][-_MAX_LOADED:])
        return known.asker

    def predictor(self, task: str) -> "Predictor":
        from relnet.answering.predictor import Predictor

        store, name, known = open_store(self._store), task_name(task), self._predictor
        pointer = store.pointer(name)
        if not (known and pointer and (known.task, known.version) == (name, pointer.version)):
            self._predictor = known = Predictor(store.load(name))
        return known
