"""Ends a protected job before it changes a bucket or a hub, where nothing can be redirected.

These are sure to be writes, so they are stopped at any address, and also under --allow-network.
"""

from __future__ import annotations

import os
import time

from .patching import ImportHook, replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

READING_METHODS = ("GET", "HEAD", "OPTIONS")
# fsspec's file systems that are on this machine, or that only wrap another.
LOCAL_PROTOCOLS = {
    *("file", "local", "memory", "data", "dir", "generic", "reference", "asyncwrapper"),
    *("blockcache", "cached", "filecache", "simplecache", "zip", "tar", "libarchive"),
}
# Each may also have a leading underscore.
FSSPEC_OPENS = ("open", "open_async")
FSSPEC_WRITES = (
    *("pipe", "pipe_file", "put", "put_file", "touch", "mkdir", "makedirs", "merge", "chmod"),
    *("rm", "rm_file", "rm_files", "rmdir", "mv", "mv_file", "copy", "cp_file", "setxattrs"),
)
REFUSALS = os.environ.get("FUNNEL_PROTECT_REFUSALS", "")


def end_job(reason: str) -> NoReturn:
    os.write(os.open(REFUSALS, os.O_WRONLY), f"{reason}\n".encode())
    # The tracer now kills the job. An exception might be caught, and the request made again.
    while True:
        time.sleep(1)


def refuse(what: str) -> NoReturn:
    end_job(f"it was about to change {what}. Turn off its uploads")


def check_before(owner: Any, name: str, check: Callable[..., None]) -> None:
    """The check is given the function's own arguments."""
    from inspect import iscoroutinefunction

    def wrap(original: Any) -> Any:
        def checked(*arguments: Any, **keywords: Any) -> Any:
            check(*arguments, **keywords)
            return original(*arguments, **keywords)

        async def checked_later(*arguments: Any, **keywords: Any) -> Any:
            return await checked(*arguments, **keywords)

        return checked_later if iscoroutinefunction(original) else checked

    replace(owner, name, wrap)


def guard_botocore(module: Any) -> None:
    def check(_: Any, operation_model: Any, *__: Any, **___: Any) -> None:
        name, service = operation_model.name, operation_model.service_model.service_name
        reads = operation_model.http["method"] in READING_METHODS or name == "SelectObjectContent"
        if service in ("s3", "s3control") and not reads:
            refuse(f"a bucket, with botocore's {name}")

    # aiobotocore inherits it.
    check_before(module.Endpoint, "make_request", check)


def guard_file_system(kind: Any) -> None:
    def check_write(system: Any, *_: Any, **__: Any) -> None:
        names = [system.protocol] if isinstance(system.protocol, str) else list(system.protocol)
        if LOCAL_PROTOCOLS.isdisjoint(names) and not getattr(system, "local_file", False):
            refuse(f"files in {names[0]}://, through fsspec")

    def check_open(system: Any, path: Any = None, mode: str = "rb", *_: Any, **__: Any) -> None:
        if set(mode) & set("wax+"):
            check_write(system)

    for name, member in list(vars(kind).items()):
        if isinstance(member, type(guard)) and name.lstrip("_") in FSSPEC_OPENS + FSSPEC_WRITES:
            check_before(kind, name, check_open if "open" in name else check_write)


def guard_fsspec(module: Any) -> None:
    base = module.AbstractFileSystem

    def on_subclass(kind: Any, /, **keywords: Any) -> None:
        super(base, kind).__init_subclass__(**keywords)
        guard_file_system(kind)

    guard_file_system(base)
    base.__init_subclass__ = classmethod(on_subclass)


def guard_hub(module: Any) -> None:
    def check(request: Any, *_: Any, **__: Any) -> None:
        from urllib.parse import urlsplit

        path = urlsplit(str(request.url)).path
        # Inference is posted too, but not to these paths.
        is_for_hub = ("/api/" in path and "/api/v1" not in path) or ".git/info/lfs" in path
        only_asks = "/paths-info" in path or path.endswith("/validate-yaml")
        # With this token, native code uploads unseen.
        if "/xet-write-token" in path or (
            request.method not in READING_METHODS and is_for_hub and not only_asks
        ):
            refuse("the Hugging Face Hub")

    def guard_sessions(get_session: Any) -> Any:
        # The user may have given it a client of their own, of requests or of httpx.
        def get_guarded_session() -> Any:
            session = get_session()
            if "send" not in vars(session):
                check_before(session, "send", check)
            return session

        return get_guarded_session

    replace(module, "get_session", guard_sessions)
    if hasattr(module, "get_async_session"):
        replace(module, "get_async_session", guard_sessions)


def or_refuse(patch: Callable[[Any], None]) -> Callable[[Any], None]:
    def patch_or_refuse(module: Any) -> None:
        try:
            patch(module)
        except AttributeError:
            end_job(f"Funnel cannot see what this version of {module.__name__} would upload")

    return patch_or_refuse


def guard() -> None:
    ImportHook(
        {
            "botocore.endpoint": or_refuse(guard_botocore),
            "fsspec.spec": or_refuse(guard_fsspec),
            "huggingface_hub.utils._http": or_refuse(guard_hub),
        }
    )
