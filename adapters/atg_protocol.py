"""The child's side of the JSON-lines protocol of `process_plant`. See docs/hardware.md."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]


class Connection:
    """Takes standard output for the protocol. Open it first: whatever else prints then goes to standard error."""

    def __init__(self) -> None:
        self._replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def requests(self, mode: str, dt: float, **names: list[str]) -> Iterator[Message]:
        """Describes the plant by its `inputs`, `outputs` and `states`, then yields each request until atg is done."""
        self.send({"protocol": 1, "mode": mode, "dt": dt, **names})
        return map(json.loads, sys.stdin)

    def send(self, message: Message) -> None:
        """Answers the last request."""
        print(json.dumps(message, allow_nan=False), file=self._replies, flush=True)
