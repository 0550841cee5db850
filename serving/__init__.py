"""The server's two processes, `worker` and `supervisor`, and the `protocol` between them."""
