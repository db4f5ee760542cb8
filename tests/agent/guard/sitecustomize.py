"""Refuses any look-up or connection beyond loopback, before it is made.

The tests load this file, and put its folder on the path of the Pythons that they start.
"""

import sys

is_on = True
refused = []


def check(event, arguments):
    if not is_on:
        return
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in ("127.0.0.1", "::1", "localhost"):
        refused.append(host)
        raise PermissionError(f"tests may reach only loopback, not {host}")


sys.addaudithook(check)
