"""Uses OpenCL through ctypes. The argument names the function to run."""
import atexit
import ctypes
import gc
import sys
import threading
import time
from ctypes import byref, c_size_t, c_uint64, c_void_p

from helper import checked

cl = ctypes.CDLL("libOpenCL.so.1")
cl.clCreateContextFromType.restype = cl.clCreateBuffer.restype = c_void_p
context = c_void_p(cl.clCreateContextFromType(None, c_uint64(0xFFFFFFFF), None, None, None))
BUFFER = (context, c_uint64(1), c_size_t(64), None, None)
Destructor = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)


def destroy_with(function):
    buffer, callback = c_void_p(cl.clCreateBuffer(*BUFFER)), Destructor(function)
    cl.clSetMemObjectDestructorCallback(buffer, callback, None)  # REGISTRATION
    cl.clReleaseMemObject(buffer)  # RELEASE


def größe():
    cl.clCreateBuffer(*BUFFER)  # THREAD


def generate():
    yield cl.clCreateBuffer(*BUFFER)  # GENERATOR


class Cycle:
    def __init__(self):
        self.itself = self
        cl.clCreateBuffer(*BUFFER)  # CONSTRUCTOR

    def __del__(self):
        cl.clCreateBuffer(*BUFFER)  # COLLECTOR


def everywhere():
    for _ in range(100):
        cl.clCreateBuffer(*BUFFER)  # LOOP
    for _ in range(60):
        checked(cl.clCreateBuffer, *BUFFER)  # FIRST
        checked(cl.clCreateBuffer, *BUFFER)  # SECOND
    thread = threading.Thread(target=größe)
    thread.start()
    thread.join()
    next(generate())
    Cycle()
    gc.collect()
    destroy_with(lambda *_: cl.clCreateBuffer(*BUFFER))  # CALLBACK
    atexit.register(lambda: cl.clCreateBuffer(*BUFFER))  # EXIT
    # Each of these code objects is likely to get the address of the one before.
    for line in range(3):
        exec(compile("\n" * line + "cl.clCreateBuffer(*BUFFER)", "made.py", "exec"))
    # This thread has no Python state.
    libc, native = ctypes.CDLL(None), c_void_p()
    libc.pthread_create(byref(native), None, cl.clUnloadCompiler, None)
    libc.pthread_join(native, None)


def bystander():
    time.sleep(120)  # BYSTANDER


def on_free(buffer, data):
    threading.Event().wait()  # STUCK


def hang():
    threading.Thread(target=bystander).start()
    destroy_with(on_free)


globals()[sys.argv[1]]()
