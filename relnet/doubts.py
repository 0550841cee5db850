"""The reasons for which a score can be low. Clients and dashboards rely on these words."""

from enum import StrEnum
from typing import NamedTuple

SURE = 0.9  # From this score, no doubts are given.


class Doubt(StrEnum):
    UNTAUGHT_QUESTION = "untaught_question"
    NEW_QUESTION_WORDING = "new_question_wording"
    MISSING_SUBJECT = "missing_subject"
    UNRELATED_QUESTION = "unrelated_question"
    NEW_STORY_WORDING = "new_story_wording"
    UNREAD_MENTIONS = "unread_mentions"
    LONG_STORY = "long_story"
    UNUSUAL_ANSWER = "unusual_answer"
    CLOSE_CALL = "close_call"
    FEW_LABELS = "few_labels"
    NO_MATCH = "no_match"
    CHANGED_FORMAT = "changed_format"
    UNUSUAL_VALUE = "unusual_value"
    UNREAD_VALUES = "unread_values"
    CUT_LIST = "cut_list"
    UNCHECKED = "unchecked"
    ODD_ENTRIES = "odd_entries"
    UNKNOWN_ZONE = "unknown_zone"


MEANINGS = {
    Doubt.UNTAUGHT_QUESTION: "the question is of no kind that was taught",
    Doubt.NEW_QUESTION_WORDING: "the question was taken for a taught one in other words",
    Doubt.UNRELATED_QUESTION: "the question has no known word, or none of the story's",
    Doubt.MISSING_SUBJECT: "a name or id in the question is not in the story",
    Doubt.NEW_STORY_WORDING: "a sentence that may matter is worded as none in training was",
    Doubt.UNREAD_MENTIONS: "sentences that were not read could change the answer",
    Doubt.LONG_STORY: "the story was too long to read whole, and training's were not",
    Doubt.UNUSUAL_ANSWER: "such questions never had an answer of this type",
    Doubt.CLOSE_CALL: "another answer is likely too",
    Doubt.FEW_LABELS: "the labels so far do not show such answers to be reliable",
    Doubt.NO_MATCH: "no entry matches the rule",
    Doubt.CHANGED_FORMAT: "no entry has the rule's form, though every training story had one",
    Doubt.UNUSUAL_VALUE: "a value in the question is unlike those of training",
    Doubt.UNREAD_VALUES: "the rule could not read its value in some entries",
    Doubt.CUT_LIST: "the list is too long to give whole",
    Doubt.UNCHECKED: "the rule was written, and no label has tested it",
    Doubt.ODD_ENTRIES: "entries unlike those that the rule was checked on could change the answer",
    Doubt.UNKNOWN_ZONE: "the log's times have no zone, and seem not to be UTC; give its timezone",
}


class Scored(NamedTuple):
    scores: list[float]  # Of each candidate answer.
    doubts: list[Doubt]
