"""Objects in an S3 bucket. Endpoint, region and keys come from the usual `AWS_*` variables."""

import base64
import functools
import hashlib
import io
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO

import boto3
from botocore import exceptions
from botocore.config import Config

from relnet.errors import InputError, StoreError, StoreUnavailable, quote
from relnet.files.objects import check_size

logger = logging.getLogger(__name__)

_CONFIG = Config(
    connect_timeout=3,
    read_timeout=8,  # Of silence, and not of the whole transfer.
    retries={"mode": "standard", "total_max_attempts": 3},
    # Over HTTPS, boto3's default checksums break many S3 servers. Uploads carry an MD5 instead.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_REREADS = 4
_CHECK_KEYS = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_REMEDIES = {
    "NoSuchBucket": "create the bucket, or correct its name",
    "InvalidAccessKeyId": _CHECK_KEYS,
    "SignatureDoesNotMatch": _CHECK_KEYS,
    "ExpiredToken": "renew the keys",
}
_CHECK_POLICY = "check that the keys' policy allows this"
_CHECK_KMS = "allow these keys to use the bucket's KMS key, as infra/policies shows"
_CHANGED = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class S3Objects:
    holds = "the store"  # For messages.

    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self.location = f"s3://{bucket}/{self._prefix}".removesuffix("/")
        try:
            # boto3 reads only AWS_DEFAULT_REGION by itself.
            session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
            self._client = session.client("s3", config=_CONFIG)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise InputError(f"cannot use the AWS_* settings: {error}") from None

    def get(self, key: str) -> bytes | None:
        return self._get_tagged(key)[0]

    def get_range(self, key: str, start: int, end: int) -> bytes:
        """Return fewer bytes, or none, if the object is shorter or has gone."""
        where = {"Bucket": self._bucket, "Key": self._prefix + key}
        with self._explained("read"):
            try:
                response = self._client.get_object(**where, Range=f"bytes={start}-{end - 1}")
            except exceptions.ClientError as error:
                if error.response.get("Error", {}).get("Code") in ("NoSuchKey", "InvalidRange"):
                    return b""
                raise
            with closing(response["Body"]) as body:
                return bytes(body.read())

    def describe(
        self, start: str, most: int | None = None, after: str = ""
    ) -> list[tuple[str, int, str, float]]:
        """Return the key, size, ETag and Unix time of each object whose key starts like this."""
        paginator = self._client.get_paginator("list_objects_v2")
        limits = {"MaxItems": most, "PageSize": most}
        with self._explained("list"):
            pages = paginator.paginate(
                Bucket=self._bucket,
                Prefix=self._prefix + start,
                PaginationConfig=limits,
                **({"StartAfter": self._prefix + after} if after else {}),
            )
            found = filter(None, pages.search("Contents[].[Key, Size, ETag, LastModified]"))
            return [
                (key.removeprefix(self._prefix), size, tag, written.timestamp())
                for key, size, tag, written in found
            ]

    def put(self, key: str, data: bytes) -> None:
        with self._explained("write to"):
            self._upload(key, data, {})

    def replace(self, key: str, old: bytes | None, new: bytes) -> bool:
        """Some servers ignore the condition. There, only the comparison just before it guards."""
        found, tag = self._get_tagged(key)
        if found != old:
            return False
        # The object exists, so only a server that ignores conditions accepts this write.
        if old is not None and self._put_if(key, new, {"IfNoneMatch": "*"}):
            _warn_of_plain_writes(self.location)
            return True
        # Some releases of Ceph give a tag in quotes, and match it only without them.
        matches = [{"IfMatch": form} for form in dict.fromkeys((tag, tag.strip('"')))]
        for condition in [{"IfNoneMatch": "*"}] if old is None else matches:
            if self._put_if(key, new, condition):
                return True
            if (found := self.get(key)) != old:
                return found == new  # A retry can lose to its own first attempt.
        return False

    def delete(self, key: str) -> None:
        with self._explained("delete from"):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def keys(self, folder: str) -> list[str]:
        return self._list(folder)

    def folders(self, folder: str) -> list[str]:
        return [name for name, is_folder in self.entries(folder).items() if is_folder]

    def entries(self, folder: str) -> dict[str, bool]:
        """Return the names directly in `folder`, and whether each is a folder."""
        found = self._list(folder, Delimiter="/")
        entries = {key.removeprefix(folder).removesuffix("/"): key.endswith("/") for key in found}
        entries.pop("", None)  # Consoles make a folder by storing an object of its name.
        return entries

    def check_size(self, key: str, size: int) -> None:
        check_size(f"{self.location}/{key}", size)

    def _list(self, folder: str, **options: str) -> list[str]:
        paginator = self._client.get_paginator("list_objects_v2")
        with self._explained("list"):
            pages = paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + folder, **options)
            found = pages.search("[Contents[].Key, CommonPrefixes[].Prefix][]")
            return [key.removeprefix(self._prefix) for key in found]

    def _put_if(self, key: str, data: bytes, condition: dict[str, str]) -> bool:
        with self._explained("write to"):
            try:
                self._upload(key, data, condition)
            except exceptions.ClientError as error:
                code = error.response.get("Error", {}).get("Code")
                if code in _CHANGED:
                    return False
                if code != "NotImplemented":
                    raise
                _warn_of_plain_writes(self.location)
                self.put(key, data)
        return True

    def _upload(self, key: str, data: bytes, condition: dict[str, str]) -> None:
        # A bucket with Object Lock refuses an upload without a checksum.
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        self._client.put_object(
            Bucket=self._bucket, Key=self._prefix + key, Body=data, ContentMD5=md5, **condition
        )

    def _get_tagged(self, key: str) -> tuple[bytes | None, str]:
        tag = self.copy_to(key, copy := io.BytesIO())
        return (None, "") if tag is None else (copy.getvalue(), tag)

    def copy_to(self, key: str, file: IO[bytes]) -> str | None:
        """Return the object's ETag, or None if there is no such object."""
        with self._explained("read"):
            # botocore's retries end with the headers, and some servers cut a download short when
            # its object is overwritten.
            for _ in range(_REREADS):
                with suppress(exceptions.ResponseStreamingError, exceptions.IncompleteReadError):
                    return self._download(key, file)
            return self._download(key, file)

    def _download(self, key: str, file: IO[bytes]) -> str | None:
        try:
            response = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)
        except self._client.exceptions.NoSuchKey:
            return None
        with closing(response["Body"]) as body:
            self.check_size(key, response.get("ContentLength", 0))
            file.seek(0)
            shutil.copyfileobj(body, file)
            file.truncate()
            return str(response.get("ETag", ""))

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        failure = f"cannot {action} {self.holds} {self.location}"
        try:
            yield
        except exceptions.ClientError as error:
            details = error.response.get("Error", {})
            code, message = details.get("Code"), details.get("Message", "").rstrip(".")
            cause = f"{failure}: {message} ({code})"
            if code in _REMEDIES:
                raise StoreUnavailable(f"{cause}; {_REMEDIES[code]}") from None
            remedy = _CHECK_POLICY if code == "AccessDenied" else "check the server"
            if code == "AccessDenied" and "kms:" in message:
                remedy = _CHECK_KMS
            raise StoreError(f"{cause}; {remedy}") from None
        except exceptions.NoCredentialsError:
            raise StoreUnavailable(f"{failure}: no keys were found; {_CHECK_KEYS}") from None
        except exceptions.ParamValidationError:
            raise InputError(f"{failure}: {quote(self._bucket)} is not a bucket name") from None
        except exceptions.BotoCoreError as error:
            raise StoreUnavailable(
                f"{failure}: {error}; check AWS_ENDPOINT_URL and the server"
            ) from None


@functools.cache  # Once for each store.
def _warn_of_plain_writes(location: str) -> None:
    logger.warning(
        "warning: %s does not enforce conditional writes, so of two promotions at the same moment "
        "the later may undo the earlier; publish each task from one place at a time",
        location,
    )
