"""A stand-in for a language model's endpoint, on loopback, that knows the example invoices."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

_PATTERNS = {"total": r"tax: (\S+)\.", "sign": r"Signed by (.+)\.", "orders": r"PO-\d+"}


FAILED_LOGINS = r"""name = "failed_logins"
values = { address = "192.0.2.7" }
where = '''regexp_extract(text, 'Failed password for .* from (\S+)', 1) = $address'''
"""


def right_answers(prompt):
    story, _, questions = prompt.partition("\nQuestions:\n")
    return {
        question: re.findall(next(p for key, p in _PATTERNS.items() if key in question), story)
        for question in re.findall(r'^"(.*?)"', questions, re.MULTILINE)
    }


def completion(text, prompt_tokens=None, **choice):
    usage = {"prompt_tokens": prompt_tokens, "total_tokens": 510}
    message = {"role": "assistant", "content": text}
    return 200, {"choices": [{"message": message, **choice}], "usage": usage}


def answer_rightly(prompt):
    return completion(json.dumps(right_answers(prompt)))


def in_turn(*replies):
    """Give these replies one after another, and then the last again."""
    left = list(replies)
    return lambda _: completion(left.pop(0) if len(left) > 1 else left[0])


@contextmanager
def endpoint(respond=answer_rightly):
    """`respond` gets a request's last message, and returns a status and a body, or its pieces."""
    state = SimpleNamespace(
        respond=respond, requests=[], keys=set(), heads=[], active=0, most_active=0
    )
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                state.requests.append(request)
                state.keys.add(self.headers["Authorization"])
                state.heads.append((self.path, {k.lower(): v for k, v in self.headers.items()}))
                state.active += 1
                state.most_active = max(state.most_active, state.active)
            status, body = state.respond(request["messages"][-1]["content"])
            with lock:
                state.active -= 1
            with suppress(OSError):  # The client may have given up.
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                body = json.dumps(body).encode() if isinstance(body, dict) else body
                for piece in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield state
        finally:
            server.shutdown()
