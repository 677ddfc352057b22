"""Reads the questions and answers that ./configure left in a terminal."""

import re
from collections.abc import Iterator
from functools import cache

from builds.recipes.transcripts.reading import Reading

# What configure has called each feature over the years.
SUBJECTS = {
    "mkl": "MKL",
    "jemalloc": "jemalloc(?: as malloc)?",
    "gcp": "Google Cloud Platform",
    "hdfs": "Hadoop File System",
    "aws": "Amazon (?:S3 File System|AWS Platform)",
    "kafka": "Apache Kafka Platform",
    "ignite": "Apache Ignite",
    "xla": "(?:the )?XLA(?: JIT)?",
    "gdr": "GDR",
    "verbs": "VERBS",
    "ngraph": "nGraph",
    "opencl": "OpenCL(?: SYCL)?",
    "rocm": "ROCm",
    "cuda": "(?:CUDA|GPU)",
    "tensorrt": "TensorRT",
    "mpi": "MPI",
    "ios": "iOS",
}
# Each switch: its question, and how configure confirms a yes and a no.
SWITCHES = {
    name: (
        rf"Do you wish to (?:build TensorFlow with|use) {subject}\b",
        rf"(?<!No )\b{subject} (?:support will be )?enabled",
        rf"No {subject} support will be|{subject} (?:support will not be enabled|disabled)",
    )
    for name, subject in SUBJECTS.items()
} | {
    "cuda_clang": (
        "Do you want to use clang as CUDA compiler",
        "Clang will be used as CUDA",
        "nvcc will be used as CUDA",
    ),
    "clang": (
        "Do you want to use Clang to build TensorFlow",
        "Clang will be used to compile",
        "(?:GCC|MSVC) will be used to compile",
    ),
    "download_clang": (
        "Do you (?:wish|want) to download a fresh release of clang",
        "Clang will be downloaded",
        "Clang will not be downloaded",
    ),
    "android": (
        "Would you like to interactively configure ./WORKSPACE for Android",
        "Searching for NDK and SDK",
        "Not configuring the WORKSPACE for Android",
    ),
}

VERSION = r"\d{1,2}(?:\.\d{1,3}){0,3}(?=\s|$)"
PATH = r"(?:[/~]|[A-Z]:[/\\]).*"
FLAGS = r"(?:-{1,2}|/)[A-Za-z].*"
WRAPPED_FLAGS = re.compile(r"\n(?=-[A-Za-z])")
CAPABILITY = r"(?:\d{1,2}\.\d|(?:sm|compute)_\d{2,3}a?)"
# Each variable: its question, and what an answer looks like.
VALUES = {
    "PYTHON_BIN_PATH": ("Please specify the location of python", PATH),
    "PYTHON_LIB_PATH": ("Please input the desired Python library path", PATH),
    "CC_OPT_FLAGS": ("Please specify optimization flags", FLAGS),
    "TF_CUDA_VERSION": ("Please specify the (?:CUDA SDK|hermetic CUDA) version", VERSION),
    "TF_CUDNN_VERSION": ("Please specify the (?:hermetic )?cuDNN version", VERSION),
    "TF_NCCL_VERSION": ("Please specify the (?:locally installed )?NCCL version", VERSION),
    "TF_TENSORRT_VERSION": ("Please specify the TensorRT version", VERSION),
    "CUDA_TOOLKIT_PATH": ("Please specify the (?:location where|local) CUDA", PATH),
    "CUDNN_INSTALL_PATH": ("Please specify the (?:location where|local) cuDNN", PATH),
    "TF_CUDA_PATHS": ("Please specify the comma-separated list of base paths", PATH),
    "TF_CUDA_COMPUTE_CAPABILITIES": (
        "Please specify a list of comma-separated CUDA compute",
        rf"{CAPABILITY}(?:[,; ]{{1,3}}{CAPABILITY})*",
    ),
    "GCC_HOST_COMPILER_PATH": ("Please specify which gcc should be used", PATH),
    "CLANG_CUDA_COMPILER_PATH": ("Please specify (?:which clang should be used|clang path)", PATH),
    "CLANG_COMPILER_PATH": ("Please specify the path to clang", PATH),
}
FOUND = {"TF_CUDA_VERSION": "CUDA", "TF_CUDNN_VERSION": "cuDNN"}


@cache
def loosely(phrase: str) -> re.Pattern[str]:
    """Matches however the terminal, or the page it was copied from, broke the line."""
    return re.compile(phrase.replace("(?<!No )", r"(?<!No\s)").replace(" ", r"\s{1,9}"), re.I)


ANY_QUESTION = loosely("Do you (?:wish|want) to|Would you like to|Please (?:specify|input)")
END_OF_QUESTION = re.compile(
    r"\[(?P<yes_or_no>y/n)\]|"
    r"\[\s?(?:Default\sis:?|Leave\sempty\sto\s(?:default\sto\s\w+)?)(?P<default>[^\]]{0,400})\]|"
    r"Default\sis\s\[(?P<folder>[^\]]{0,400})\]|use\sthe\sdefault\sversion\.",
    re.I,
)


def read(text: str, reading: Reading) -> None:
    """Where a question was asked again, the last answer counts."""
    if bazel := re.findall(r"(?:You have bazel|Build label:) (\d{1,2}\.\d{1,2}\.\d{1,2})", text):
        reading.bazel = bazel[-1]
    for exchange in _exchanges(text):
        for name, (question, yes, no) in SWITCHES.items():
            if loosely(question).match(exchange):
                reading.asked.add(name)
                _read_switch(name, exchange, yes, no, reading)
        for name, (question, shape) in VALUES.items():
            if loosely(question).match(exchange) and (value := _value(exchange, shape)):
                reading.values[name] = value
    for name, library in FOUND.items():
        found = re.findall(rf"Found {library} ({VERSION}) in:", text)
        if found and not reading.values.get(name, "").startswith(f"{found[-1]}."):
            reading.values[name] = found[-1]
    reading.python_paths += re.findall(r"Using python library path: (.*)", text)
    if offered := re.search(r"Found possible Python library paths:([^\[]{0,2000})", text):
        reading.python_paths += offered[1].split("\n")


def _exchanges(text: str) -> Iterator[str]:
    """Each question with all that follows it. With piped input, several share a line."""
    starts = [found.start() for found in ANY_QUESTION.finditer(text)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        yield text[start : min(end, start + 2000)]


def _read_switch(name: str, exchange: str, yes: str, no: str, reading: Reading) -> None:
    end = END_OF_QUESTION.search(exchange)
    after = exchange[end.end() :] if end else exchange.partition("?")[2]
    typed = re.match(r"[: \t]*(?:(y(?:es)?)|no?)\b(?! \w)", after, re.I)
    if loosely(no).search(after):
        reading.switches[name] = False
    elif loosely(yes).search(after):
        reading.switches[name] = True
    elif typed:
        reading.switches[name] = bool(typed[1])
    elif end and end["yes_or_no"]:
        reading.switches[name] = end["yes_or_no"].startswith("Y")


def _value(exchange: str, shape: str) -> str | None:
    end = END_OF_QUESTION.search(exchange)
    if end is None:
        return None
    after = exchange[end.end() :]
    if shape == FLAGS:
        after = WRAPPED_FLAGS.sub(" ", after)
    same_line, next_line, *_ = [*after.split("\n"), ""]
    # Only the question about Python's library folder ends with a line break of its own.
    typed = [same_line, next_line] if end["folder"] or shape != PATH else [same_line]
    for candidate in (*typed, " ".join((end["default"] or end["folder"] or "").split())):
        if found := re.match(shape, candidate.partition(" #")[0].strip(" \t:\"'"), re.I):
            return found[0].strip()
    return None
