"""A loopback TCP relay in front of a server, for links that fall silent or break."""

import contextlib
import socket
import threading


class Relay:
    """Listens on `port` and forwards to an Sshd. It can stand for it in write_ssh_config."""

    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self._listener.getsockname()[1]
        self.accepted = 0
        self._changed = threading.Condition()
        self._silent = False
        self._sockets = set()
        self._forgotten = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def known_hosts_line(self):
        return self._server.known_hosts_line(self.port)

    def silence(self):
        """Forward nothing, not even the end of a connection, until resume()."""
        with self._changed:
            self._silent = True

    def resume(self):
        with self._changed:
            self._silent = False
            self._changed.notify_all()

    def forget(self):
        """Silence today's connections for good and serve new ones, as a restarted NAT does."""
        with self._changed:
            self._forgotten |= self._sockets

    def drop(self):
        """Close every connection."""
        with self._changed:
            sockets, self._sockets = self._sockets, set()
            self._changed.notify_all()
        for end in sockets:
            _close(end)

    def close(self):
        _close(self._listener)
        self.drop()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self.accepted += 1
                try:
                    far = socket.create_connection(("127.0.0.1", self._server.port))
                except OSError:
                    near.close()
                    continue
                with self._changed:
                    self._sockets |= {near, far}
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, sink):
        def may_go_on():
            return source not in self._sockets or not (self._silent or source in self._forgotten)

        while True:
            try:
                data = source.recv(65536)
            except OSError:
                data = b""
            with self._changed:
                self._changed.wait_for(may_go_on)
            try:
                sink.sendall(data)
            except OSError:
                break
            if not data:
                break
        with self._changed:
            self._sockets -= {source, sink}
        _close(source)
        _close(sink)


def _close(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
