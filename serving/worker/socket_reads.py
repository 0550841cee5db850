"""Reading a batch from Java in a few system calls. TorchServe makes some thirty for each request.

It has no setting for this, so one private function of its last release is replaced.
"""

import functools
import io
import socket
import sys


def buffer_reads() -> None:
    """Call this between two messages, and before any part of the second has been read."""
    from ts.protocol import otf_message_handler

    otf_message_handler._retrieve_buffer = _read


def _read(connection: socket.socket, length: int) -> bytes:
    data = _reader(connection).read(length)
    if len(data) < length:
        sys.exit(0)  # As TorchServe does when Java has gone.
    return data


@functools.cache
def _reader(connection: socket.socket) -> io.BufferedReader:
    return connection.makefile("rb")
