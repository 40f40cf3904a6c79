"""Lets a protected job read from other machines over HTTP, and ends it before any other request.

The tracer stops each connection to another machine, unless its socket is marked. It is marked here,
while a client whose every request is checked makes it.
"""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial

from .patching import ImportHook, replace
from .remote_writes import READING_METHODS, check_before, end_job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# Asyncio hands it on to the tasks that a client starts.
IS_CHECKED = ContextVar("is_checked", default=False)
THIS_MACHINE = ("localhost", "127.0.0.1", "127.0.1.1", "::1", "0.0.0.0", os.uname().nodename)
# Requests for credentials, and the Hub's questions about files.
ASKING_ENDINGS = ("/token", ":generateAccessToken", "/validate-yaml")


def is_this_machine(host: str) -> bool:
    import socket

    if host in THIS_MACHINE:
        return True
    with suppress(OSError):
        family, *_, address = socket.getaddrinfo(host, 9, flags=socket.AI_NUMERICHOST)[0]
        # This sends nothing. It shows which of its own addresses the machine would send from.
        with socket.socket(family, socket.SOCK_DGRAM) as route:
            route.connect(address)
            return bool(route.getsockname()[0] == address[0])
    return False


def only_asks(host: str, target: str) -> bool:
    path, _, query = target.partition("?")
    is_aws_login = host.startswith("sts.") and host.endswith(".amazonaws.com")
    is_s3_select = "select-type=2" in query.split("&")
    return is_aws_login or is_s3_select or path.endswith(ASKING_ENDINGS) or "/paths-info/" in path


def check(method: str, host: str, target: str) -> None:
    if method.upper() in READING_METHODS or only_asks(host, target) or is_this_machine(host):
        return
    # Without the path, which may hold a secret.
    end_job(
        f"it was about to send a {method} request to {host}. "
        "Give --allow-network if that changes nothing there"
    )


@contextmanager
def marking_sockets() -> Iterator[None]:
    token = IS_CHECKED.set(True)
    try:
        yield
    finally:
        IS_CHECKED.reset(token)


def may_connect(original: Any) -> Any:
    from inspect import iscoroutinefunction

    async def later(*arguments: Any, **keys: Any) -> Any:
        with marking_sockets():
            return await original(*arguments, **keys)

    return later if iscoroutinefunction(original) else marking_sockets()(original)


def install_marks(module: Any) -> None:
    def mark(socket: Any, *_: Any) -> None:
        if IS_CHECKED.get():
            from fcntl import F_GETFL, F_SETFL, fcntl

            fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | os.O_APPEND)

    check_before(module.socket, "connect", mark)
    check_before(module.socket, "connect_ex", mark)


def guard_http_client(module: Any) -> None:
    """It lies beneath urllib, urllib3, requests and botocore, which subclass its connection."""
    base = module.HTTPConnection

    def check_request(connection: Any, method: str, url: str, *_: Any, **__: Any) -> None:
        from urllib.parse import urlsplit

        # Through a proxy, the host is in the URL or is the tunnel's.
        named = None if url.startswith("/") else urlsplit(url).hostname
        check(method, named or connection._tunnel_host or connection.host, url)

    def guard_class(kind: Any) -> None:
        if "putrequest" in vars(kind):
            check_before(kind, "putrequest", check_request)
        if "connect" in vars(kind):
            replace(kind, "connect", may_connect)

    def on_subclass(kind: Any, /, **keywords: Any) -> None:
        super(base, kind).__init_subclass__(**keywords)
        guard_class(kind)

    for kind in (base, *base.__subclasses__()):
        guard_class(kind)
    base.__init_subclass__ = classmethod(on_subclass)


def check_httpcore(_: Any, request: Any) -> None:
    parts = request.method, request.url.host, request.url.target
    check(*(part.decode("latin-1") for part in parts))


def check_aiohttp(_: Any, req: Any, *__: Any, **___: Any) -> None:
    method = "WebSocket" if "Upgrade" in req.headers else req.method
    check(method, req.url.host, req.url.path_qs)


def guard_method(kind: str, name: str, check_request: Callable[..., None], module: Any) -> None:
    """For a method that every request passes, and that makes the connections."""
    # In a version that lacks it, no socket is marked, and the tracer stops the job.
    with suppress(AttributeError):
        replace(getattr(module, kind), name, may_connect)
        check_before(getattr(module, kind), name, check_request)


def guard() -> None:
    patches: dict[str, Callable[[Any], object]] = {
        "socket": install_marks,
        "http.client": guard_http_client,
        "aiohttp.connector": partial(guard_method, "BaseConnector", "connect", check_aiohttp),
    }
    # They lie beneath httpx and httpx2.
    for package in ("httpcore", "httpcore2"):
        patches[f"{package}._sync.connection_pool"] = partial(
            guard_method, "ConnectionPool", "handle_request", check_httpcore
        )
        patches[f"{package}._async.connection_pool"] = partial(
            guard_method, "AsyncConnectionPool", "handle_async_request", check_httpcore
        )
    ImportHook(patches)
