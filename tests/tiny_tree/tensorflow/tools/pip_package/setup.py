import os

from setuptools import Distribution, setup

_VERSION = "@VERSION@"


class Binary(Distribution):
    def has_ext_modules(self):
        return True


setup(
    name=os.environ["PROJECT"],
    version=_VERSION,
    packages=["tensorflow"],
    package_data={"tensorflow": ["*.so"]},
    distclass=Binary,
)
