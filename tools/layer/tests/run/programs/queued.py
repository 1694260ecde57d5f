"""The bugs of PyTorch programs, on our stand-in for torch_npu. `--fixed` fixes them."""

import atexit
import ctypes
import sys

FIXED = "--fixed" in sys.argv
MAIN, SIDE, OTHER = 0, 2, 3
npu = ctypes.CDLL("libtorch_npu.so")
npu.empty.restype = npu.pinned.restype = ctypes.POINTER(ctypes.c_char)

# These stand for torch_npu's own Python, whose lines no finding should name.
PACKAGE = """
def call(name, *arguments):
    return getattr(npu, name)(*arguments)

def replay(stream, seed):
    npu.softmax(stream, seed, seed)

def _npu_shutdown():
    npu.shut_down()
"""
package = {"npu": npu}
exec(compile(PACKAGE, "/venv/site-packages/torch_npu/__init__.py", "exec"), package)
call = package["call"]


def missing_wait():
    x = call("empty")
    call("fill", SIDE, x)  # makes x
    if FIXED:
        call("wait_stream", OTHER, SIDE)
    call("softmax", OTHER, call("empty"), x)  # uses x too soon


def reused_memory():
    x = call("empty")
    call("softmax", SIDE, call("empty"), x)  # reads x on the side
    if FIXED:
        call("wait_stream", MAIN, SIDE)
    call("fill", MAIN, x)  # takes the memory of x


def 捕获():
    x, y = call("empty"), call("empty")
    call("capture_begin", SIDE)  # begins
    call("softmax", SIDE, y, x)
    if not FIXED:
        call("synchronize", SIDE)  # asks for a number
    call("capture_end", SIDE)
    call("fill", SIDE, x)  # gives the graph its input
    if FIXED:
        call("wait_stream", MAIN, SIDE)
    call("replay", MAIN)  # replays too soon


def pinned():
    target, source = call("pinned"), call("pinned")
    call("download", MAIN, target, call("empty"))  # downloads
    call("upload", MAIN, call("empty"), source)  # uploads
    if FIXED:
        call("synchronize", MAIN)
    first = target[0]  # reads the download
    source[0] = first  # refills the source


call("start")
atexit.register(package["_npu_shutdown"])
missing_wait()
reused_memory()
seed = call("empty")
for stream in MAIN, SIDE:
    package["replay"](stream, seed)
for stream in MAIN, SIDE:
    call("synchronize", stream)
if "--simulated" in sys.argv:
    捕获()
    pinned()
