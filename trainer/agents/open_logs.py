"""The logs and tasks that agents may read. The latest stay loaded until they change."""

import threading
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from relnet.answering.whole_log import WholeLog
from relnet.errors import InputError, quote
from relnet.files.histories import Part, check_name, parts_of, root_at
from relnet.files.parts import LogFile, log_files
from relnet.files.paths import data_path, names_below
from relnet.llm.asking import Asker
from relnet.llm.config import LlmConfig
from relnet.logs.config import LogConfig
from relnet.registry.store import open_store
from relnet.tasks import task_name

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

_MAX_LOADED, _MAX_LISTED = 3, 50


class _Open(NamedTuple):
    parts: list[Part]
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
        try:
            parts = parts_of(self._root, name := check_name(name))
        except InputError:
            parts = []
        if not parts:
            raise InputError(f"{quote(name)} is no file or folder within --logs; {self.listing()}")
        with self._lock:
            known = self._open.pop(name, None)
            # A window such as the last 15 minutes moves with the clock.
            if not known or known.parts != parts or self._config.since or self._config.until:
                known = _Open(parts, Asker(WholeLog(self._files(name), self._config), self._llm))
            self._open = dict([*self._open.items(), (name, known)][-_MAX_LOADED:])
        return known.asker

    def predictor(self, task: str) -> "Predictor":
        from relnet.answering.predictor import Predictor

        store, name, known = open_store(self._store), task_name(task), self._predictor
        pointer = store.pointer(name)
        if not (known and pointer and (known.task, known.version) == (name, pointer.version)):
            self._predictor = known = Predictor(store.load(name))
        return known

    def _files(self, name: str) -> list[LogFile]:
        files = log_files(str(self._folder / name))
        for one in files:
            real = str(one.path and one.path.resolve()).removeprefix(f"{self._folder}/")
            if real.startswith("/") or "/." in f"/{real}":
                raise InputError(f"{quote(one.name)} is a link to a hidden file, or out of --logs")
        return files
