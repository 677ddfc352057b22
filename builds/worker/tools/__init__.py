"""Installs Bazel, compilers, CUDA and Python from package registries, without root."""
