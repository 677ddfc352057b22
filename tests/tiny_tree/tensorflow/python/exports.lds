/* Habit (pybind_extension in tensorflow/tensorflow.bzl, in 2.14.1): it names the entry points of
   both Python 2 and 3, so one of them does not exist. */
{
  global:
    init_pywrap_tensorflow_internal;
    PyInit__pywrap_tensorflow_internal;
  local:
    *;
};
