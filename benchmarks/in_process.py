"""Time `Predictor.ask`, in a way that every release can run: `python -P in_process.py STORE`.

Each line of standard input is a JSON object with `bodies`, as the server takes them, and `forget`.
It prints each one's seconds as a JSON list.
"""

import functools
import json
import sys
import time

import relnet


def main() -> None:
    load = functools.cache(functools.partial(relnet.load, sys.argv[1]))
    for line in sys.stdin:
        job, times = json.loads(line), []
        for body in job["bodies"]:
            ask = load(body.pop("task")).ask
            if job["forget"]:
                sys.modules["relnet.text.memo"].forget_all()
            started = time.perf_counter()
            ask(**body)
            times.append(time.perf_counter() - started)
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
