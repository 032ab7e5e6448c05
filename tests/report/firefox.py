"""Works a stock Firefox, which Playwright cannot, through its own protocol, Marionette."""

import contextlib
import json
import socket
import subprocess

from tests.support import programs
from tests.support.lab import wait_until

# Port 0 is any free one. With no name resolved, Firefox reaches no other host.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}


@contextlib.contextmanager
def firefox(profile):
    """Yields a function that sends a WebDriver command, and returns its value."""
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [programs.require("firefox-esr"), "--headless", "--marionette", "--profile", profile]
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, env={"HOME": profile}))
        stack.callback(process.terminate)
        note = profile / "MarionetteActivePort"
        port = int(wait_until(lambda: note.exists() and note.read_text().strip(), 120))
        link = stack.enter_context(socket.create_connection(("127.0.0.1", port), 120))
        stream = stack.enter_context(link.makefile("rb"))

        def receive():
            return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1), b":")))))

        def send(name, **parameters):
            message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
            link.sendall(b"%d:%s" % (len(message), message))
            *_, error, result = receive()
            assert not error, error
            return result.get("value")

        receive()
        send("NewSession")
        yield send
