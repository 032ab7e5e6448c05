#!/bin/sh
# ssh runs this in place of a prompt. It hands the question to the controller; see askpass.py.
exec "$HARNESS_ASKPASS_PYTHON" -I -S -c '
import os, socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(os.environ["HARNESS_ASKPASS_SOCKET"])
link.sendall(os.fsencode(os.environ.get("SSH_ASKPASS_PROMPT", "") + "\n" + sys.argv[1]))
link.shutdown(socket.SHUT_WR)
answer = link.makefile("rb").read()
sys.stdout.buffer.write(answer)
sys.exit(not answer)
' "$1"
