"""Lets a protected job read from outside servers over HTTP, and ends it before any other request.

The tracer stops each connection to a server outside the job, unless its socket is marked. It is
marked here, while a client whose every request is checked makes it.
"""

from __future__ import annotations

import errno
import os
import sys
from contextlib import closing, contextmanager, suppress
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
# Requests for credentials, and the Hub's questions about files.
ASKING_ENDINGS = ("/token", ":generateAccessToken", "/validate-yaml")


def mark(socket: Any) -> None:
    from fcntl import F_GETFL, F_SETFL, fcntl

    fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | os.O_APPEND)


def is_outside_the_job(host: str, port: int) -> bool:
    """The tracer knows. It is asked by connecting a marked UDP socket, which sends nothing."""
    import _socket

    try:
        places = _socket.getaddrinfo(host, port, 0, _socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        return True
    for family, kind, *_, address in places:
        try:
            with closing(_socket.socket(family, kind)) as question:
                mark(question)
                question.connect(address)
        except OSError as error:
            # Without IPv6, localhost may still have such an address.
            if error.errno != errno.EAFNOSUPPORT:
                return True
    return False


def only_asks(method: str, host: str, target: str) -> bool:
    path, _, query = target.partition("?")
    if method != "POST":
        # An EC2 instance's credentials.
        return method == "PUT" and path.endswith("/latest/api/token")
    is_aws_login = host.startswith("sts.") and host.endswith(".amazonaws.com")
    is_s3_select = "select-type=2" in query.split("&")
    return is_aws_login or is_s3_select or path.endswith(ASKING_ENDINGS) or "/paths-info/" in path


def check(method: str, host: str, target: str, server: tuple[str, int]) -> None:
    """The server is the one that gets the request first: the host, or a proxy."""
    if method.upper() in READING_METHODS or only_asks(method.upper(), host, target):
        return
    if is_outside_the_job(*server):
        program = os.path.basename(sys.executable)  # noqa: PTH119
        way = "" if server[0] == host else f"{host} through "
        # Without the path, which may hold a secret.
        end_job(
            f"{program} was about to send a {method} request to {way}{server[0]} port {server[1]}, "
            "a server outside the job. Give --allow-network if that changes nothing there"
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
    def mark_if_checked(socket: Any, *_: Any) -> None:
        if IS_CHECKED.get() and socket.type == module.SOCK_STREAM:
            mark(socket)

    check_before(module.socket, "connect", mark_if_checked)
    check_before(module.socket, "connect_ex", mark_if_checked)


def guard_http_client(module: Any) -> None:
    """It lies beneath urllib, urllib3, requests and botocore, which subclass its connection."""
    base = module.HTTPConnection

    def check_request(connection: Any, method: str, url: str, *_: Any, **__: Any) -> None:
        from urllib.parse import urlsplit

        # Through a proxy, the host is in the URL or is the tunnel's.
        named = None if url.startswith("/") else urlsplit(url).hostname
        host = named or connection._tunnel_host or connection.host
        check(method, host, url, (connection.host, connection.port))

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


def check_httpcore(pool: Any, request: Any) -> None:
    # Which of the two a pool has depends on its class and version.
    proxy = getattr(pool, "_proxy_url", None) or getattr(getattr(pool, "_proxy", None), "url", None)
    server = (proxy or request.url).origin
    parts = request.method, request.url.host, request.url.target, server.host
    method, host, target, server_host = (part.decode("latin-1") for part in parts)
    check(method, host, target, (server_host, server.port))


def check_aiohttp(_: Any, req: Any, *__: Any, **___: Any) -> None:
    method = "WebSocket" if "Upgrade" in req.headers else req.method
    server = req.proxy or req.url
    check(method, req.url.host, req.url.path_qs, (server.host, server.port))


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
