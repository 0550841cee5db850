"""Naming a file that is in none of our formats."""

import re

import filetype

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
# Kinds that `filetype` does not know, or that may hold only printable characters.
_SIGNATURES = {
    rb"%PDF-": "a PDF document",
    rb"\{\\rtf": "an RTF document",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html)": "an HTML or XML document",
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code when opened",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"ARROW1\0|\xff\xff\xff\xff": "an Arrow file",
    rb"Obj\x01": "an Avro file",
    rb"\xd0\xcf\x11\xe0": "an old Word document, or another old or encrypted Office file",
    rb"version https://git-lfs": "a Git LFS pointer, whose file `git lfs pull` fetches",
}
_FAMILIES = {"image": "an image", "audio": "a sound file", "video": "a video"}
_COMPRESSED = {"7z", "br", "bz2", "gz", "lz", "lz4", "lzo", "rar", "tar", "xz", "Z", "zip", "zst"}
_DOCUMENTS = {"docx": "a Word document", "ods": "an OpenDocument spreadsheet"}


def other_kind(head: bytes) -> str | None:
    """Return what the file is, as in "a PDF document", or None if it may be text."""
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    # Some signatures are ordinary letters: a bitmap starts with BM, and so does "BMW".
    if not _CONTROL_BYTE.search(head) or (found := filetype.guess(head)) is None:
        return None
    if found.extension in _COMPRESSED:
        return f"a {found.extension} archive, which must be unpacked first"
    family = _DOCUMENTS.get(found.extension) or _FAMILIES.get(found.mime.partition("/")[0])
    return f"{family or 'a binary file'} ({found.extension})"
