"""Where archives are kept: a folder, or an S3 bucket."""

import os
from pathlib import Path

from relnet.errors import InputError, quote
from relnet.store.folder import FolderObjects
from relnet.store.store import Store

__all__ = ["DEFAULT_STORE", "Store", "open_store"]

DEFAULT_STORE = "relnet-store"


def open_store(location: str) -> Store:
    """Open a folder or `s3://bucket/prefix`. Nothing is created until the first write."""
    scheme, _, rest = location.partition("://")
    if rest and scheme.lower() == "s3":
        from relnet.store.s3 import S3Objects  # Training into a folder needs no boto3.

        bucket, _, prefix = rest.partition("/")
        return Store(S3Objects(bucket, prefix))
    # A mistyped bucket must not become a folder that vanishes with its container.
    if not location.strip() or "://" in location or location.lower().startswith("s3:"):
        raise InputError(f"{quote(location)} is not a store; use a folder or s3://bucket/prefix")
    folder = os.path.expanduser(location)  # noqa: PTH111 (pathlib's raises on "~typo")
    return Store(FolderObjects(Path(folder)))
