"""A model on loopback that makes a fixed list of calls at once, and notes when each request came."""

import http.server
import json
import ssl
import threading
import time
from collections.abc import Iterable
from typing import Any, Self

Call = tuple[str, dict[str, Any]]


def bash(command: str) -> Call:
    return "Bash", {"command": command}


class Model(http.server.ThreadingHTTPServer):
    """Speaks the Messages wire. A request without tools is a side call, such as a summary or a review."""

    def __init__(self, calls: Iterable[Call] = (), tls: ssl.SSLContext | None = None, answer: str = "Done.") -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.calls, self.answer, self.side_calls, self.last_body = iter(calls), answer, 0, b"{}"
        self.arrivals: list[float] = []
        self.answers: list[float] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def env(self) -> dict[str, str]:
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "scripted"}

    def steps(self) -> list[float]:
        """The seconds from each answer to the next request: the tool's time, and nibiru's own."""
        return [arrived - answered for answered, arrived in zip(self.answers, self.arrivals[1:])]

    def results(self) -> list[dict[str, Any]]:
        """The tool results in the last request."""
        messages = json.loads(self.last_body).get("messages", [])
        return [block for message in messages for block in message["content"] if block["type"] == "tool_result"]


class Handler(http.server.BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body, model, call = self.rfile.read(int(self.headers["content-length"])), self.server, None
        arrived, is_side_call = time.perf_counter(), b'"tools":[' not in body
        if is_side_call:
            model.side_calls += 1
        else:
            model.arrivals.append(arrived)
            model.last_body, call = body, next(model.calls, None)
        # A true count of tokens makes a long session mask and compact, as a real one does.
        stream = reply(call, model.answer, f"call{time.time_ns()}", len(body) // 4)
        head = f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {len(stream)}\r\n\r\n"
        if not is_side_call:
            model.answers.append(time.perf_counter())
        self.wfile.write(head.encode() + stream)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


def reply(call: Call | None, answer: str, call_id: str, input_tokens: int) -> bytes:
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    usage = {"input_tokens": input_tokens, "output_tokens": 1}
    events: dict[str, dict[str, Any]] = {
        "message_start": {"message": {"id": f"msg_{call_id}", "role": "assistant", "content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items()).encode()
