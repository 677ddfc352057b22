"""Reads .tf_configure.bazelrc, and the `export` and `bazel build` lines of a shell session."""

import re
import shlex
from collections.abc import Iterator

from builds.recipes.transcripts.dialogue import VALUES
from builds.recipes.transcripts.reading import Reading

SWITCH_VARIABLES = {
    "TF_ENABLE_XLA": "xla",
    "TF_NEED_S3": "aws",
    "TF_NEED_OPENCL_SYCL": "opencl",
    "TF_CUDA_CLANG": "cuda_clang",
    "TF_DOWNLOAD_CLANG": "download_clang",
    "TF_SET_ANDROID_WORKSPACE": "android",
    "TF_CONFIGURE_IOS": "ios",
}
SYNONYMS = {
    "HERMETIC_CUDA_VERSION": "TF_CUDA_VERSION",
    "HERMETIC_CUDNN_VERSION": "TF_CUDNN_VERSION",
    "HERMETIC_CUDA_COMPUTE_CAPABILITIES": "TF_CUDA_COMPUTE_CAPABILITIES",
    "HERMETIC_PYTHON_VERSION": "TF_PYTHON_VERSION",
    "LOCAL_CUDA_PATH": "CUDA_TOOLKIT_PATH",
    "LOCAL_CUDNN_PATH": "CUDNN_INSTALL_PATH",
}
TURNED_ON = "cuda mkl xla tensorrt rocm monolithic numa gdr verbs ngraph"
CONFIGS = {
    **{name: {name: True} for name in TURNED_ON.split()},
    **{f"no{name}": {name: False} for name in ["aws", "gcp", "hdfs", "kafka", "ignite", "nccl"]},
    "cuda_clang": {"cuda": True, "cuda_clang": True},
    "cuda_nvcc": {"cuda": True, "cuda_clang": False},
    "download_clang": {"download_clang": True},
    "sycl": {"opencl": True},
    "win_clang": {"clang": True},
}
# configure writes these by itself, and the plan writes them again where they are needed.
ROUTINE = re.compile(
    r"--(?:config=(?:opt|v2|cuda_wheel|short_logs)|compilation_mode=opt|verbose_failures|"
    r"(?:host_)?force_python=.*|python[23]_path=.*|host_(?:copt|cxxopt)=.*|strip=always|"
    r"copt=(?:-Wno-gnu-offsetof-extensions|/d2Reduced\w+|-DGEMMLOWP_ALLOW\w+|-w|-DWIN32\w+|-DNOGDI)|"
    r"distinct_host_configuration=.*|define=(?:with_default_optimizations|grpc_no_ares|"
    r"override_eigen_strong_inline)=.*)"
)
ROUTINE_VARIABLES = re.compile(r"CC|BAZEL_COMPILER|USE_DEFAULT_PYTHON_LIB_PATH|USE_PYWRAP_RULES")
TAKES_A_VALUE = {"--action_env", "--repo_env", "--define", "--config", "--copt", "--cxxopt", "-c"}

RC_LINE = re.compile(r"(?:build|common)(?::([\w+-]+))?\s+(-.*)")
COMMAND = re.compile(r"\bbazel(?:isk)? (?:--\S+ )*build (.*)")
EXPORT = re.compile(
    r"(?:\$ )?(?:export |set |ENV )?((?:TF|HERMETIC|CC_OPT|PYTHON|GCC|CLANG|CUDA|CUDNN)_\w+=.*)"
)
DEFINE = re.compile(r"with_(\w+?)(?:_support)?=(true|false)")


def read(text: str, reading: Reading) -> None:
    lines = [line.strip() for line in re.sub(r"\\\n", " ", text).split("\n")]
    groups: dict[str, list[str]] = {"": [], "opt": []}
    for line in lines:
        if rc := RC_LINE.fullmatch(line):
            groups.setdefault(rc[1] or "", []).extend(_options(rc[2]))
        elif (command := COMMAND.search(line)) and not line.startswith("#"):
            groups[""] += _options(command[1])
        elif export := EXPORT.fullmatch(line):
            groups[""] += [f"--action_env={word}" for word in _words(export[1]) if "=" in word]
    # To 1.12 a no left the feature as a config of its own, and a yes made it unconditional.
    for name, options in groups.items():
        for option in options if name not in ("", "opt") else ():
            if define := DEFINE.fullmatch(option.removeprefix("--define=")):
                reading.switches.setdefault(_feature(define[1]), False)
    flags = []
    for option in groups["opt"] + groups[""]:
        name, _, value = option.partition("=")
        if ROUTINE.fullmatch(option):
            continue
        if name in ("--copt", "--cxxopt"):
            flags.append(value)
        elif not _read_option(name, value, reading):
            reading.unread.append(option)
    if flags:
        known = reading.values.get("CC_OPT_FLAGS", "").split()
        reading.values["CC_OPT_FLAGS"] = " ".join(dict.fromkeys(known + flags))


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line[:10_000].replace("\\\\", "/").replace("\\", "/"), posix=True)
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        words.extend(lexer)
    except ValueError:  # the line was cut inside quotes
        words.append(lexer.token)
    return words


def _options(line: str) -> Iterator[str]:
    """Each as `--name=value`, however it was written."""
    words = iter(_words(line))
    for word in words:
        if word in TAKES_A_VALUE:
            yield f"{'--compilation_mode' if word == '-c' else word}={next(words, '')}"
        elif word.startswith("--"):
            yield word


def _read_option(name: str, value: str, reading: Reading) -> bool:
    if name in ("--action_env", "--repo_env", "--define") and value[:1].isupper():
        variable, _, content = value.partition("=")
        return _read_variable(variable, content.strip(), reading)
    if name == "--python_path":
        reading.python_paths.append(value)
    elif name == "--config" and value in CONFIGS:
        reading.switches.update(CONFIGS[value])
    elif name == "--define" and (define := DEFINE.fullmatch(value)):
        reading.switches[_feature(define[1])] = define[2] == "true"
    else:
        return False
    return True


def _read_variable(variable: str, content: str, reading: Reading) -> bool:
    variable = SYNONYMS.get(variable, variable)
    if variable in SWITCH_VARIABLES or variable.startswith("TF_NEED_"):
        name = SWITCH_VARIABLES.get(variable, variable.removeprefix("TF_NEED_").lower())
        reading.switches[name] = content.lower() in ("1", "y", "yes", "t", "true")
    elif content and (variable in VALUES or variable == "TF_PYTHON_VERSION"):
        reading.values[variable] = content
    elif content:
        return bool(ROUTINE_VARIABLES.fullmatch(variable))
    return True


def _feature(define: str) -> str:
    return "aws" if define == "s3" else define
