"""Python runs this as it starts, since funnel watch puts its folder on PYTHONPATH.

Any Python may run it, so it keeps to syntax that all of them have.
"""

import os
import sys


def _start_probe(folder):  # type: (str) -> None
    from importlib.machinery import ModuleSpec, SourceFileLoader

    loader = SourceFileLoader("funnel_probe", folder + "/__init__.py")
    probe = type(sys)("funnel_probe")
    probe.__path__ = [folder]
    probe.__spec__ = ModuleSpec("funnel_probe", loader, is_package=True)
    sys.modules["funnel_probe"] = probe
    loader.exec_module(probe)
    if "FUNNEL_PROTECT_REFUSALS" in os.environ:
        __import__("funnel_probe.remote_writes").remote_writes.guard()
        if not os.environ.get("FUNNEL_PROTECT_ALLOW_NETWORK"):
            __import__("funnel_probe.http_requests").http_requests.guard()
    if "FUNNEL_PROBE_SOCKET" in os.environ:
        probe.start()
    if "FUNNEL_BOOST_TALLY" in os.environ:
        __import__("funnel_probe.boost").boost.start()


def _main():  # type: () -> None
    here = __file__.rpartition("/")[0]
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if sys.version_info >= (3, 8):  # noqa: UP036
        try:  # noqa: SIM105
            _start_probe(here.rpartition("/")[0])
        except Exception:  # the job must run all the same
            pass
    # This file hides any other of its name.
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_main()
