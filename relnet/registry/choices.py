"""What `--choices` names: a JSON file of lists, or an archive that was trained with some."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from relnet.data.choices import GivenChoices, read_choices
from relnet.data.fields import FieldNames, parse_fields, plain_name
from relnet.errors import InputError
from relnet.files.paths import data_path
from relnet.registry.archive import Archive
from relnet.text.choices import CHOICES_FILE, Lists


def choices_of(archive: Archive | None) -> Lists:
    return dict(json.loads(archive.contents.get(CHOICES_FILE, b"{}"))) if archive else {}


def load_choices(given: GivenChoices | None, fields: FieldNames) -> Lists:
    """An archive's field keeps its list, even if `fields` gives it another question."""
    if given is None or isinstance(given, Mapping) or not os.fspath(given).lower().endswith(".mar"):
        return read_choices(given)
    if not isinstance(path := data_path(os.fspath(given)), Path):
        raise InputError(f"an archive of choices must be on disk; copy {path} here")
    archive = Archive.open(path)
    if not (lists := choices_of(archive)):
        raise InputError(f"{path} was trained without choices; give a JSON file of them")
    wanted = set(map(plain_name, parse_fields(fields)))
    names = {
        x: name for name, x in archive.description.fields.items() if plain_name(name) in wanted
    }
    return {names.get(question, question): values for question, values in lists.items()}
