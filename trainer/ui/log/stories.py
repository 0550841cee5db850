"""A record's long story as a log, with the entries that its question's rule took."""

import functools

from relnet.answering.predictor import Predictor
from relnet.answering.ruled import RuledAnswerer
from relnet.answering.whole_log import WholeLog
from relnet.logs.config import LogConfig
from relnet.logs.table import Text
from relnet.rules.running import bound
from relnet.text.query import Query
from trainer.ui.log.viewer import LONGEST, LogViewer
from trainer.ui.requests import Json, Listing


class StoryLogs:
    """The last two stay loaded, since many records share one log."""

    def __init__(self) -> None:
        self._viewer = functools.lru_cache(2)(_viewer)

    def view(self, predictor: Predictor, query: Query, listing: Listing) -> Json:
        answerer, taken = predictor.answerer, "false"
        if route := isinstance(answerer, RuledAnswerer) and answerer.route(query):
            taken = bound(route.rule.where, route.values, is_written=route.rule.is_written)
        viewer = self._viewer(query.story.text, query.tokeniser.entry_start, bool(route))
        return viewer.view(listing, taken)


def _viewer(text: str, entry_start: str | None, has_rule: bool) -> LogViewer:
    """Unless a rule counts the entries, ones too long to show are split into their lines."""
    log = WholeLog(Text(text), LogConfig(entry_start=entry_start))
    too_long = f"SELECT 1 FROM entries WHERE length(text) > {LONGEST} AND contains(text, chr(10))"
    if not has_rule and log.rows(too_long):
        log = WholeLog(Text(text), LogConfig(entry_start="^"))
    return LogViewer(log)
