"""Moto's S3 server on loopback. It checks signatures, and notes what it is asked for."""

import json
import logging
from contextlib import contextmanager
from itertools import count
from threading import Thread
from urllib.parse import quote, unquote

import pytest

_ACCOUNT = "123456789012"
_ALLOW_ALL = {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}


class Server:
    def __init__(self):
        from moto.iam.models import iam_backends
        from moto.moto_server.werkzeug_app import create_backend_app
        from moto.s3.models import s3_backends
        from werkzeug.serving import make_server

        iam = iam_backends[_ACCOUNT]["aws"]
        # Moto keeps the user of an earlier server.
        iam.reset()
        iam.create_user("us-east-1", "reader")
        policy = json.dumps({"Version": "2012-10-17", "Statement": [_ALLOW_ALL]})
        iam.put_user_policy("reader", "all", policy)
        key = iam.create_access_key("reader")
        # Real secrets have slashes and pluses too.
        key.secret_access_key = "wJal/rXUtn+FEMI7/K7MDENGbPxRfiCY"
        self.key, self.secret = key.access_key_id, key.secret_access_key
        self.backend = s3_backends[_ACCOUNT]["aws"]
        self.requests = []
        """Method, path and the bytes sent back, of each."""
        self.refuses = lambda environ: False
        self._app, self._buckets = create_backend_app("s3"), count()
        self.http = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.options = f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{self.http.port}"

    def _answer(self, environ, start_response):
        if self.refuses(environ):
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            return [b"<Error><Code>ExpiredToken</Code><Message>It expired.</Message></Error>"]
        body = b"".join(self._app(environ, start_response))
        self.requests.append((environ["REQUEST_METHOD"], unquote(environ["PATH_INFO"]), len(body)))
        return [body]

    def bucket(self, objects):
        """A new one, holding `{key: bytes}` or the files of a folder."""
        if not isinstance(objects, dict):
            files = (file for file in objects.rglob("*") if file.is_file())
            objects = {file.relative_to(objects).as_posix(): file.read_bytes() for file in files}
        name = f"bucket{next(self._buckets)}"
        self.backend.create_bucket(name, "us-east-1")
        for key, data in objects.items():
            self.backend.put_object(name, key, data)
        self.requests.clear()
        return name

    def url(self, path, login=None):
        login = f"{self.key}:{quote(self.secret, safe='')}@" if login is None else login
        return f"s3://{login}{path}?{self.options}"


@contextmanager
def running():
    settings = pytest.importorskip("moto.settings")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setattr(settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)
        server = Server()
        Thread(target=server.http.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.http.shutdown()
            server.backend.reset()
