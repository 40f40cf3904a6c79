"""Writes small, valid inputs for each fuzz target to start from. Usage: make_seeds.py FOLDER"""

import io
import json
import shutil
import struct
import sys
import tarfile
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent


def picture(kind, mode="RGB", size=(9, 7), **options):
    file = io.BytesIO()
    image = Image.frombytes("RGB", (9, 7), bytes(number * 37 % 256 for number in range(189)))
    image.resize(size).convert(mode).save(file, kind, **options)
    return file.getvalue()


def with_restarts(jpeg):
    """Its one unit, twice: as the top and the bottom of an image of 16 x 32."""
    frame, scan = jpeg.index(b"\xff\xc0"), jpeg.index(b"\xff\xda")
    head = jpeg[: frame + 6] + b"\x20" + jpeg[frame + 7 : scan] + b"\xff\xdd\0\4\0\1"
    return head + jpeg[scan:-2] + b"\xff\xd0" + jpeg[scan + 14 :]


def run_length_bmp(bits, runs):
    start = 54 + 4 * 4
    info = struct.pack("<IiiHHIIiiII", 40, 6, 3, 1, bits, 8 // bits, len(runs), 0, 0, 4, 0)
    return struct.pack("<2sIII", b"BM", start + len(runs), 0, start) + info + bytes(16) + runs


def datum(channels, height, width, data):
    size = bytes([len(data) & 0x7F | 0x80, len(data) >> 7])
    return bytes([0x08, channels, 0x10, height, 0x18, width, 0x22]) + size + data + b"\x28\x03"


def images():
    turned = Image.Exif()
    turned[0x0112] = 6
    for kind in ("JPEG", "PNG", "WEBP", "TIFF"):
        yield picture(kind, exif=turned.tobytes())
    for kind, modes in {"JPEG": "L CMYK", "PNG": "P LA", "BMP": "1 P RGB", "TIFF": "RGBA"}.items():
        for mode in modes.split():
            yield picture(kind, mode)
    for subsampling, size in enumerate(((11, 10), (23, 20), (41, 40))):
        yield picture("JPEG", size=size, subsampling=subsampling, optimize=True, quality=30)
    yield picture("JPEG", "L", (150, 12), optimize=True)
    yield picture("JPEG", size=(20, 21), exif=turned.tobytes())
    yield with_restarts(picture("JPEG", size=(16, 16), optimize=True))
    yield picture("JPEG", size=(12, 12), progressive=True)
    yield picture("JPEG", size=(40, 36), progressive=True, quality=20)
    yield picture("JPEG", "L", (30, 9), progressive=True, quality=98)
    for bits in (4, 8):
        yield run_length_bmp(bits, bytes([2, 1, 0, 4, 1, 2, 3, 1, 0, 0, 0, 2, 1, 1, 3, 2, 0, 1]))
    yield picture("WEBP", "RGBA", lossless=True)
    yield picture("TIFF", compression="tiff_lzw")
    yield datum(3, 2, 3, bytes(18))
    yield datum(1, 3, 2, bytes(6))
    yield datum(0, 0, 0, picture("PNG"))


def archive(variant, folder):
    """With "?" for each checksum, which the target fills in."""
    members = b""
    for name, content in ((f"{folder}/1.jpg", b"image"), (f"{folder}/1.cls", b"7")):
        member = tarfile.TarInfo(name)
        member.size = len(content)
        headers = bytearray(member.tobuf(variant))
        headers[148] = headers[-512 + 148] = ord("?")
        members += headers + content.ljust(512, b"\0")
    return b"tar " + members + bytes(512)


def listing():
    yield b"a.jpg\nb c.png\n# a comment\nsub/d.jpg\n"
    yield b"a.jpg 0\r\nsub\\d.jpg 1\r\nmissing.jpg 2\r\ne 3\r\n"
    yield b'A title\nid,path,label\n1,"b c.png","two\nlines"\n2,a.jpg,3.0\n'
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        yield "class;file\ncafé;é.jpg\nthé;a.jpg\n".encode(encoding)
    yield "\ufeffa.jpg\t1\n".encode("utf-16-be")
    yield archive(tarfile.USTAR_FORMAT, "x" * 99)
    yield archive(tarfile.GNU_FORMAT, "x" * 120)
    yield archive(tarfile.PAX_FORMAT, "é")
    yield from (b"pattern {00..01}.tar", b"pattern {a,sub/d}.jp?", b"pattern [ab]*")


def config():
    yield b"""{"name": "all", // a comment
      "dataset": {"synthetic": {"count": 8, "width": 64, "height": 48, "seed": 1}},
      "pipeline": [/* another */ {"stage": "numbers", "count": "9", "lane": "a", "threads": 2},
        {"stage": "simulate", "name": "work", "cpu_us": 1.5, "prefetch": 3, "enabled": true},
        {"stage": "upload", "backend": "test", "device": 0, "inner_threads": 1},
        {"stage": "emulated_gpu", "images_per_second": 920},],
      "sweep": {"batch_size": [1, 64], "work.wait_us": 2, "threads": [1], "image_size": 8},
      "measure": {"max_seconds": 1, "timeout_seconds": 9, "precision_percent": 2, "seed": 3}}"""
    reporter = """{"dataset": "é", "plugin_path": ["p"], "pipeline": [{"stage": "reporter",
      "level": 2, "flag": false, "colour": "green", "file": "x.txt", "layers": {"a": [1]}}],
      "sweep": {"reporter.ratio": [0.25, 1], "reporter.layers": [[1], "a"]}}"""
    yield reporter.encode("utf-8-sig")
    yield reporter.encode("utf-16")
    yield b'--set reporter.layers=[1,2],{"a":"b,c"}\nsimulate.enabled=true,false\nthreads=2'
    yield b"--set reporter.ratio=0.5\nreporter.file=x\nreporter.level=3\nsimulate.lane=a"


def grid(point):
    axes = [{"threads": threads, "batch_size": batch} for batch in (8, 64) for threads in (1, 2)]
    return [point | {"params": params} for params in axes]


def result():
    stored = json.loads((HERE.parent / "stored_results" / "version-1.json").read_text())
    parts = json.loads((HERE / "seed_parts.json").read_text())
    funnel = stored["funnel"]
    funnel["dataset"] |= parts["dataset"]
    del funnel["points"][3:]
    small = {"funnel": funnel | {"points": funnel["points"][:1], "price_per_hour": 0.5}}
    plain = {"context": stored["context"], "benchmarks": stored["benchmarks"][:3]}
    ranked = grid(parts["point"])[0] | {"ranks": [parts["point"]] * 2, "scaling": parts["scaling"]}
    for document in (
        {"funnel": funnel | {"points": [ranked], "launcher": "mpirun", "ranks": parts["ranks"]}},
        stored | {"benchmarks": plain["benchmarks"]},
        small | {"others": [small]},
        {"funnel": small["funnel"] | parts["advised"]},
        {"funnel": funnel | {"points": grid(parts["point"]) + parts["unmeasured"]}},
        {"funnel": small["funnel"] | {"points": grid(parts["point"])[:2]}, "others": [small]},
        plain | {"others": [plain]},
        parts["watched"],
    ):
        yield json.dumps(document, separators=(",", ":")).encode()


if __name__ == "__main__":
    for target in (config, images, listing, result):
        folder = Path(sys.argv[1]) / target.__name__
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for number, seed in enumerate(target()):
            (folder / str(number)).write_bytes(seed)
