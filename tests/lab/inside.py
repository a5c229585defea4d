"""The inside of the sandbox: a mock model API, relays to the receiver, and one session of the client."""

import contextlib
import json
import os
import pty
import select
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from relay import relay

OUT = Path("/out")
API_PORT = 4300
USAGE = {"input_tokens": 1, "output_tokens": 1}
REPLY = {
    "message_start": {"message": {"id": "msg_1", "role": "assistant", "model": "mock", "content": [], "usage": USAGE}},
    "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
    "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": "ok"}},
    "content_block_stop": {"index": 0},
    "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": USAGE},
    "message_stop": {},
}
TOOLS = []  # the calls that the model has still to make


def reply_to(request):
    if not TOOLS or not request.get("tools"):  # a request without tools is a side job, such as a title
        return REPLY
    name, arguments = TOOLS.pop(0)
    call = {"type": "tool_use", "id": f"toolu_{len(TOOLS)}", "name": name, "input": {}}
    return {
        **REPLY,
        "message_start": {"message": {**REPLY["message_start"]["message"], "id": f"msg_tool_{len(TOOLS)}"}},
        "content_block_start": {"index": 0, "content_block": call},
        "content_block_delta": {
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        },
        "message_delta": {"delta": {"stop_reason": "tool_use"}, "usage": USAGE},
    }


class Api(BaseHTTPRequestHandler):
    """Answers as the model, and keeps the OTLP logs that are sent here when there is no receiver."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        content_type, reply = "application/json", "{}"
        if self.path.startswith("/v1/messages"):
            content_type = "text/event-stream"
            events = reply_to(json.loads(body)).items()
            reply = "".join(f"event: {k}\ndata: {json.dumps({'type': k, **v})}\n\n" for k, v in events)
        elif self.path == "/v1/logs":
            with (OUT / "logs.jsonl").open("ab") as log:
                log.write(body + b"\n")
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


def at_a_terminal(command, env, keys):
    """Type each text once the screen has shown the word before it. Only a terminal has pastes and a prompt history."""
    near, far = pty.openpty()
    env = {**env, "TERM": "xterm-256color"}
    client = subprocess.Popen(command, env=env, cwd="/home/dev/repo", stdin=far, stdout=far, stderr=far)
    screen = b""
    with (OUT / "client.out").open("wb", buffering=0) as log:
        while client.poll() is None and not (OUT / "stop").exists():
            if select.select([near], [], [], 0.5)[0]:
                log.write(shown := os.read(near, 65536))
                screen += shown
            elif keys and keys[0][0].encode() in screen:  # and it has come to rest
                os.write(near, keys.pop(0)[1].encode())
                screen = b""
    client.terminate()
    (OUT / "status").write_text(str(client.wait(60)))
    os._exit(0)


def in_a_shell(script, env):
    env = {**env, "PATH": f"/client:{env['PATH']}"}
    with (OUT / "client.out").open("wb") as log:
        ran = subprocess.run(["bash", "-c", script], env=env, cwd="/home/dev/repo", stdout=log, stderr=log, check=False)
    (OUT / "status").write_text(str(ran.returncode))
    os._exit(0)


def main():
    spec = json.loads((OUT / "spec.json").read_text())
    TOOLS.extend(spec["tools"])
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", API_PORT), Api).serve_forever, daemon=True).start()
    for port in spec["relays"]:
        relay(("127.0.0.1", port), f"/relays/{port}")
    env = {
        "HOME": "/home/dev",
        "USER": "dev",
        "PATH": "/usr/bin:/bin",
        "ANTHROPIC_API_KEY": "not-a-real-key",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{API_PORT}",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        **spec["env"],
    }
    if spec["script"]:
        in_a_shell(spec["script"], env)
    if spec["keys"]:
        at_a_terminal(["/client/claude", *spec["args"]], env, spec["keys"])
    tracer = ["strace", "-f", "-y", "--seccomp-bpf", "-e", "trace=%file", "-o", "/out/trace"] if spec["trace"] else []
    streaming = ["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
    client = subprocess.Popen(
        [*tracer, "/client/claude", *streaming, *spec["args"]],
        env=env,
        cwd="/home/dev/repo",
        stdin=subprocess.PIPE,
        stdout=(OUT / "client.out").open("wb"),
        stderr=(OUT / "client.err").open("wb"),
        bufsize=0,
    )
    # The sweep starts about 5 s after launch, and only while the input stays open.
    with contextlib.suppress(BrokenPipeError):
        prompt = {"type": "user", "message": {"role": "user", "content": spec["prompt"]}}
        client.stdin.write(json.dumps(prompt).encode() + b"\n")
    while client.poll() is None and not (OUT / "stop").exists():
        time.sleep(0.1)
    client.stdin.close()
    (OUT / "status").write_text(str(client.wait(60)))
    os._exit(0)  # ends the sandbox, and with it the servers


if __name__ == "__main__":
    main()
