# Python 2.7 runs this too.
# ruff: noqa: B905
from tensorflow import _pywrap_tensorflow_internal as _library
from tensorflow.gen_math_ops import ZERO
from tensorflow.training import *  # noqa: F403

__version__ = "@VERSION@"


class constant:
    def __init__(self, value):
        self.value = value

    def numpy(self):
        return self.value


class Session:
    def run(self, tensor):
        return tensor.value


def add(a, b):
    return constant(_library.add(a.value, b.value))


def matmul(a, b):
    columns = [[row[index] for row in b.value] for index in range(len(b.value[0]))]
    return constant([[_dot(row, column) for column in columns] for row in a.value])


def describe():
    """What was compiled in, such as {"greeting": "hello", "eigen": "vendored", "cxx": "201703"}."""
    return dict(pair.split("=") for pair in _library.describe().split())


def _dot(row, column):
    return sum((_library.multiply(a, b) for a, b in zip(row, column)), ZERO)


assert describe()["greeting"]
