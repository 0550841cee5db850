"""Versions of one small, real model: whole ones, and ones that are wrong in a chosen way."""

import dataclasses
import hashlib
import io
import json
import zipfile

from relnet.registry import layout
from relnet.registry.json_records import dump_record
from relnet.registry.pointer import promoted
from relnet.registry.store import open_store
from relnet.registry.versions import new_version
from tests.helpers.support import FORMAT_1_STORE

ARCHIVE = open_store(str(FORMAT_1_STORE)).load("demo-where")


def version_of(task, **fields):
    description = dataclasses.replace(
        ARCHIVE.description, task=task, version=new_version(), **fields
    )
    return dataclasses.replace(ARCHIVE, description=description)


def publish(store, task):
    record = store.add(version_of(task))
    store.promote(record)
    return record


def plant(store, task, version, mar, stored=None):
    """Make any bytes current, as no command would. `stored` is what is uploaded, if it differs."""
    store.objects.put(layout.archive_key(task, version), mar if stored is None else stored)
    pointer = promoted(store.pointer(task), version, hashlib.sha256(mar).hexdigest())
    store.objects.put(layout.pointer_key(task), dump_record(pointer))


def members_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive.pack())) as mar:
        return {name: mar.read(name) for name in mar.namelist()}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as mar:
        for name, content in members.items():
            mar.writestr(name, content)
    return buffer.getvalue()


def with_fields(archive, **fields):
    members = members_of(archive)
    members["relnet.json"] = json.dumps(json.loads(members["relnet.json"]) | fields)
    return zipped(members)
