import ctypes
from pathlib import Path

from tensorflow.training import *  # noqa: F403

__version__ = "@VERSION@"

_library = ctypes.CDLL(str(Path(__file__).with_name("_pywrap_tensorflow_internal.so")))
_library.tf_add.restype = _library.tf_dot.restype = ctypes.c_double
_library.tf_describe.restype = ctypes.c_char_p


class constant:
    def __init__(self, value):
        self.value = value

    def numpy(self):
        return self.value


class Session:
    def run(self, tensor):
        return tensor.value


def add(a, b):
    return constant(_library.tf_add(ctypes.c_double(a.value), ctypes.c_double(b.value)))


def matmul(a, b):
    columns = [[row[index] for row in b.value] for index in range(len(b.value[0]))]
    return constant([[_dot(row, column) for column in columns] for row in a.value])


def describe():
    """What was compiled in, such as {"greeting": "hello", "eigen": "vendored", "cxx": "201703"}."""
    return dict(pair.split("=") for pair in _library.tf_describe().decode().split())


def _dot(row, column):
    vector = ctypes.c_double * len(row)
    return _library.tf_dot(vector(*row), vector(*column), len(row))


assert describe()["greeting"]
