"""OpenCV: cv2.imread, perhaps a swap of red and blue, and then a shrinking cv2.resize."""

from __future__ import annotations

import sys
from types import BuiltinFunctionType
from typing import Any

from ...patching import replace
from .. import SWITCH

FUNCTIONS = ("imread", "cvtColor", "resize")


def install(opencv: Any) -> None:
    # The package imports a module of the same name, and takes over that one's functions.
    if not all(isinstance(getattr(opencv, name), BuiltinFunctionType) for name in FUNCTIONS):
        return
    from .. import decoder, opencv_picture, tally
    from ..decoder import Declined
    from ..opencv_picture import WHAT, Picture

    def is_resized_next(frame: Any) -> bool:
        from ..opencv_sites import alias_if_resized

        alias = frame and alias_if_resized(frame.f_code, frame.f_code.co_filename, frame.f_lineno)
        module = frame.f_globals.get(alias) if alias else None
        return all(getattr(module, name, None) is ours[name] for name in FUNCTIONS)

    def wrap_imread(original: Any) -> Any:
        def imread(*arguments: Any, **keys: Any) -> Any:
            if SWITCH.is_on:
                try:
                    if not is_resized_next(sys._getframe().f_back):
                        raise Declined("the array may be used for more than cv2.resize")
                    return opencv_picture.read(opencv, *arguments, **keys)
                except Declined as reason:
                    tally.count("fell_back", WHAT, str(reason))
                except TypeError:
                    tally.count("fell_back", WHAT, "imread has unusual arguments")
            return original(*arguments, **keys)

        return imread

    def wrap_convert(original: Any) -> Any:
        def convert(*arguments: Any, **keys: Any) -> Any:
            if arguments and type(arguments[0]) is Picture:
                return arguments[0].swapped()
            return original(*arguments, **keys)

        return convert

    def wrap_resize(original: Any) -> Any:
        def resize(*arguments: Any, **keys: Any) -> Any:
            if not arguments or type(arguments[0]) is not Picture:
                return original(*arguments, **keys)
            picture, *rest = arguments

            def fast() -> Any:
                try:
                    return picture.resized(*rest, **keys)
                except (TypeError, ValueError):
                    raise Declined("resize has unusual arguments") from None

            return decoder.fast_or_original(
                WHAT, fast, lambda: original(picture.by_opencv(), *rest, **keys)
            )

        return resize

    for name, wrap in zip(FUNCTIONS, (wrap_imread, wrap_convert, wrap_resize)):
        replace(opencv, name, wrap)
        # So that pickle finds it.
        getattr(opencv, name).__module__ = "cv2"
    ours = {name: getattr(opencv, name) for name in FUNCTIONS}


PATCHES = {"cv2": install}
