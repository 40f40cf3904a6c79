"""Blocks in known places. Each line of output is what the sampler should see of one thread."""

import ctypes
import gc
import os
import sys
import threading
import time
import types

FOREVER = 100


def say(text):
    os.write(1, text.encode("utf-8", "replace").replace(b"?", "\ufffd".encode()) + b"\n")


def told(state, argument=FOREVER, depth=0, collecting=0):
    """Says the caller's stack, and returns the argument for the call that blocks on that line."""
    places = []
    frame = sys._getframe(1)
    while frame and len(places) < 512:
        places.append(f"{frame.f_code.co_name}@{frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    say(f"{threading.get_native_id()} {state} {depth} {collecting} {' '.join(places)}")
    return argument


def start(target):
    threading.Thread(target=target, daemon=True).start()


def sleeping():
    time.sleep(told("asleep"))


def locked():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire(told("on_lock", True))


def threads():
    def generator():
        yield 1
        yield locked()

    async def coroutine():
        sleeping()

    class Built:
        def __init__(self, blocks):
            if blocks:
                sorted([1], key=lambda _: sleeping())

    def specialised():
        for i in range(5000):
            Built(i == 4999)

    start(lambda: [str(item) for item in generator()])
    start(lambda: coroutine().send(None))
    start(specialised)
    sleeping()


def names():
    source = "def {0}():\n" + " x = 1\n" * 200 + "\n" * 5000 + " inner()"
    inner = sleeping
    for name, file in [("größe", "é.py"), ("読む", "データ.py"), ("𠀀", "🐍\udc80.py")]:
        scope = {"inner": inner}
        exec(compile(source.format(name), file, "exec"), scope)
        inner = scope[name]

    class Text(str):
        pass

    types.FunctionType(inner.__code__.replace(co_name=Text("subclass")), scope)()


def deep(levels=700):
    return deep(levels - 1) if levels else sleeping()


def forks():
    def fork():
        child = os.fork()
        if child == 0:
            time.sleep(told("asleep", depth=1))
            os._exit(0)
        os.waitpid(told("on_child", child), 0)

    start(fork)
    sleeping()


def collects():
    class Cycle:
        def __del__(self):
            time.sleep(told("asleep", collecting=1))

    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    gc.collect()


def replaces_code():
    def template():
        os.read(told("asleep", 0), 1)

    for i in range(5):
        types.FunctionType(template.__code__.replace(co_name=f"made_{i}"), globals())()


def execs():
    os.read(told("asleep", 0), 1)
    shell = 'sleep 0.1; exec "$0" "$1" sleeping'
    os.execv("/bin/sh", ["sh", "-c", shell, sys.executable, __file__])


def works_first():
    while time.process_time() < 0.3:
        pass
    os.read(told("asleep", 0), 1)
    while time.process_time() < 0.6:
        pass
    sleeping()


def many_threads():
    for _ in range(99):
        start(locked)
    sleeping()


def native_threads():
    libc = ctypes.CDLL(None)
    thread = ctypes.c_ulong()
    lock = ctypes.c_int()
    libc.pthread_spin_init(ctypes.byref(lock), 0)
    libc.pthread_spin_lock(ctypes.byref(lock))
    libc.pthread_create(ctypes.byref(thread), None, libc.pause, None)
    libc.pthread_create(ctypes.byref(thread), None, libc.pthread_spin_lock, ctypes.byref(lock))
    libc.pthread_setname_np(thread, b"spins) R")
    sleeping()


def races():
    def leaf(i):
        return i

    def numbers():
        for i in range(50):
            yield leaf(i)

    def recurse(levels):
        return recurse(levels - 1) if levels else sum(map(leaf, numbers()))

    say("ready")
    while True:
        recurse(20)


def hides():
    set_dumpable = 4
    ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0)
    sleeping()


globals()[sys.argv[1]]()
