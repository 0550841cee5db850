"""Asking about a window of time in a story, or about a log that is read once."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from relnet.answering.held_log import Asking, HeldLog, LogPrediction
from relnet.files.held import HeldText
from relnet.files.parts import LogFile
from relnet.files.text import text_of
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.ranges import Selection, files_within
from relnet.logs.window import Window, find_window, is_relative, parse_bound
from relnet.logs.zones import parse_zone
from relnet.text.story import Span
from relnet.text.turns import Turn

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

Bound = str | datetime | timedelta | None


class Bounds(NamedTuple):
    """A window as it was asked for. One that counts back from now moves with the clock."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def of(cls, since: Bound, until: Bound) -> Self:
        own = LogConfig.from_options({"since": since, "until": until})
        parse_bound("since", own.since)
        parse_bound("until", own.until)
        return cls(own.since, own.until)

    @property
    def is_relative(self) -> bool:
        return is_relative(*self)

    def slid(self, window: Window) -> Window:
        """Return what they stood for earlier, with each end that counts back from now moved on."""
        now, spans = datetime.now(UTC).replace(tzinfo=None), (parse_bound("", x) for x in self)
        ends = zip(spans, window, strict=True)
        return Window(*(now - span if isinstance(span, timedelta) else end for span, end in ends))


def window_config(since: Bound, until: Bound, timezone: str | None) -> LogConfig | None:
    """Return None if all of the story is asked about. Refuse a slip before anything is read."""
    if not any(bounds := Bounds.of(since, until)):
        return None
    parse_zone(timezone or LogConfig.timezone)
    return LogConfig.from_options({**bounds._asdict(), "timezone": timezone})


class FixedLog:
    """A log that no longer changes, and one window of it."""

    def __init__(
        self,
        predictor: "Predictor",
        parts: Sequence[HeldText],
        config: LogConfig,
        chosen: Selection | None = None,
    ) -> None:
        _, window, is_merged, is_in_doubt = chosen or Selection([])
        bounds, held = Bounds.of(config.since, config.until), HeldLog(predictor, config)
        held.update(parts, is_merged=is_merged, is_whole=not any(bounds), has_windows=any(bounds))
        zone, order = parse_zone(config.timezone), held.date_order or DateOrder.DMY
        self._held, self._window = held, window or find_window(config, zone, order, held.last_time)
        if is_in_doubt is None:
            is_in_doubt = held.misses(self._window)
        is_by_clock = bounds.is_relative and config.timezone == LogConfig.timezone
        self._is_zone_in_doubt = is_by_clock and is_in_doubt

    @classmethod
    def of_files(cls, predictor: "Predictor", files: Sequence[LogFile], config: LogConfig) -> Self:
        chosen = files_within(files, config)
        parts = [HeldText(one.name, _ended(_text_of(one))) for one in chosen.files]
        return cls(predictor, parts, config, chosen)

    def ask(self, question: str, **options: Any) -> LogPrediction:
        return self._held.ask(question, Asking(self._window, self._is_zone_in_doubt, **options))


def narrowed(
    predictor: "Predictor", context: str | Sequence[str], config: LogConfig
) -> Callable[..., LogPrediction]:
    """Return a function as `FixedLog.ask`, whose predictions point into the context."""
    items = [context] if isinstance(context, str) else context
    log = FixedLog(predictor, [HeldText("", _ended("\n".join(items)))], config)
    first_lines = [0, *accumulate(one.count("\n") + 1 for one in items)]
    offsets = [0, *accumulate(len(one) + 1 for one in items)]

    def in_item(span: Span) -> Span:
        item = items[at := bisect_right(first_lines, span.index) - 1]
        shift = offsets[at] + (item.role_length if isinstance(item, Turn) else 0)
        return Span(index=at, start=max(0, span.start - shift), end=max(0, span.end - shift))

    def ask(question: str, **options: Any) -> LogPrediction:
        given = replace(log.ask(question, **options), lines={})
        if isinstance(context, str):
            return given
        evidence = given.evidence and [
            replace(one, index=bisect_right(first_lines, one.index) - 1) for one in given.evidence
        ]
        return replace(given, spans=list(map(in_item, given.spans)), evidence=evidence)

    return ask


def _text_of(file: LogFile) -> str:
    with file.open() as opened:
        return text_of(opened.read(), str(file))


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"
