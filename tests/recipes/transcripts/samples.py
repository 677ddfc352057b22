"""Short runs of configure, in the shapes that its eras print and write."""


def question(subject, default="y/N", typed=""):
    is_on = (typed or ("y" if default == "Y/n" else "n")).lower().startswith("y")
    return (
        f"Do you wish to build TensorFlow with {subject} support? [{default}]: {typed}\n"
        f"{'' if is_on else 'No '}{subject} support will be enabled for TensorFlow.\n\n"
    )


DIALOGUE_1_8 = (
    "You have bazel 0.11.1 installed.\n"
    "Please specify the location of python. [Default is /usr/bin/python]: /usr/bin/python3\n\n"
    "Found possible Python library paths:\n"
    "  /usr/lib/python3/dist-packages\n  /usr/local/lib/python3.5/dist-packages\n"
    "Please input the desired Python library path to use.  "
    "Default is [/usr/lib/python3/dist-packages]\n\n"
    + question("jemalloc as malloc", "Y/n")
    + question("Google Cloud Platform", "Y/n", "n")
    + question("Hadoop File System", "Y/n", "N")
    + question("Amazon S3 File System", "Y/n", "no")
    + question("Apache Kafka Platform", "Y/n")
    + question("XLA JIT", typed="y")
    + question("GDR")
    + question("VERBS")
    + question("OpenCL SYCL")
    + question("CUDA", typed="Y")
    + "Please specify the CUDA SDK version you want to use, e.g. 7.0. "
    "[Leave empty to default to CUDA 9.0]: 9.1\n\n"
    "Please specify the location where CUDA 9.1 toolkit is installed. Refer to README.md for more "
    "details. [Default is /usr/local/cuda]: /opt/cuda\n\n"
    "Please specify the cuDNN version you want to use. [Leave empty to default to cuDNN 7.0]: \n\n"
    + question("TensorRT")
    + "Please specify a list of comma-separated Cuda compute capabilities you want to build with.\n"
    "Please note that each additional compute capability significantly increases your build time "
    "and binary size. [Default is: 6.1]\n\n"
    "Do you want to use clang as CUDA compiler? [y/N]: \nnvcc will be used as CUDA compiler.\n\n"
    "Please specify which gcc should be used by nvcc as the host compiler. "
    "[Default is /usr/bin/gcc]: /usr/bin/gcc-6\n\n"
    + question("MPI")
    + 'Please specify optimization flags to use during compilation when bazel option "--config=opt"'
    " is specified [Default is -march=native]: -mavx -mavx2 -mfma -msse4.2 -O3\n\n"
    "Would you like to interactively configure ./WORKSPACE for Android builds? [y/N]: \n"
    "Not configuring the WORKSPACE for Android builds.\n\nConfiguration finished\n"
)

DIALOGUE_2_19 = (
    "You have bazel 6.5.0 installed.\n"
    "Please specify the location of python. [Default is /opt/env/bin/python3]: \n\n"
    "Found possible Python library paths:\n  /opt/env/lib/python3.12/site-packages\n"
    "Please input the desired Python library path to use.  "
    "Default is [/opt/env/lib/python3.12/site-packages]\n\n"
    + question("ROCm")
    + question("CUDA", typed="y")
    + "Please specify the hermetic CUDA version you want to use or leave empty to use the default "
    "version. 12.6.3\n\n"
    "Please specify the hermetic cuDNN version you want to use or leave empty to use the default "
    "version. \n\n"
    "Please specify a list of comma-separated CUDA compute capabilities you want to build with.\n"
    'Each capability can be specified as "x.y" or "compute_xy". [Default is: 3.5,7.0]: '
    "sm_86,compute_89\n\n"
    "Do you want to use clang as CUDA compiler? [Y/n]: \nClang will be used as CUDA compiler.\n\n"
    "Please specify clang path that to be used as host compiler. "
    "[Default is /usr/lib/llvm-18/bin/clang]: \n\n"
    'Please specify optimization flags to use during compilation when bazel option "--config=opt" '
    "is specified [Default is -Wno-sign-compare]: -march=znver3\n"
)

BAZELRC_2_SEARCH = """\
build --action_env PYTHON_BIN_PATH="/usr/bin/python3"
build --action_env PYTHON_LIB_PATH="/usr/local/lib/python3.10/dist-packages"
build --python_path="/usr/bin/python3"
build --action_env CUDA_TOOLKIT_PATH="/usr/local/cuda-11.8"
build --action_env TF_CUDA_COMPUTE_CAPABILITIES="7.5,8.6"
build --action_env LD_LIBRARY_PATH="/usr/local/cuda/lib64"
build --action_env GCC_HOST_COMPILER_PATH="/usr/bin/x86_64-linux-gnu-gcc-11"
build --config=cuda
build:opt --copt=-march=haswell
build:opt --host_copt=-march=haswell
test --test_size_filters=small,medium
test:v2 --test_tag_filters=-benchmark-test,-no_oss,-oss_excluded,-no_gpu
"""

BAZELRC_1_X = """\
build --action_env PYTHON_BIN_PATH="/opt/py/bin/python2.7"
build --force_python=py2
build --define with_jemalloc=true
build:gcp --define with_gcp_support=true
build --define with_hdfs_support=true
build:s3 --define with_s3_support=true
build:xla --define with_xla_support=true
build --action_env TF_NEED_OPENCL_SYCL="0"
build --action_env TF_NEED_CUDA="0"
build:opt --copt=-march=native
"""
