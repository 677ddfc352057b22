// Habit (tensorflow/python/lib/core in 1.15.5 and 2.14.1): a real extension module, for Python 2 or
// 3. A stream and an exception cross between it and the framework's library.
#include <Python.h>

#include <sstream>
#include <stdexcept>

#include "tensorflow/core/framework/kernels.h"
#include "unicode/uvernum.h"

#ifndef ICU_OF_THE_TREE
#error "Another ICU's headers shadow those of the tree"
#endif

#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)

extern "C" int checksum(const char* text);
int openmp_threads();

static PyObject* py_add(PyObject*, PyObject* arguments) {
  double a, b;
  if (!PyArg_ParseTuple(arguments, "dd", &a, &b)) return nullptr;
  return PyFloat_FromDouble(add(a, b));
}

static PyObject* py_multiply(PyObject*, PyObject* arguments) {
  double a, b;
  if (!PyArg_ParseTuple(arguments, "dd", &a, &b)) return nullptr;
  return PyFloat_FromDouble(dot(&a, &b, 1));
}

static PyObject* py_describe(PyObject*, PyObject*) {
  std::ostringstream out;
  try {
    dot(nullptr, nullptr, -1);
  } catch (const std::invalid_argument&) {
    describe(out);
  }
  out << " skylib=" << TEXT(SKYLIB) << " checksum=" << checksum("tiny");
#ifdef INTEL_MKL
  out << " threads=" << openmp_threads();
#endif
  return Py_BuildValue("s", out.str().c_str());
}

static PyMethodDef methods[] = {
    {"add", py_add, METH_VARARGS, nullptr},
    {"multiply", py_multiply, METH_VARARGS, nullptr},
    {"describe", py_describe, METH_NOARGS, nullptr},
    {nullptr, nullptr, 0, nullptr},
};

#if PY_MAJOR_VERSION < 3
PyMODINIT_FUNC init_pywrap_tensorflow_internal() {
  Py_InitModule("_pywrap_tensorflow_internal", methods);
}
#else
PyMODINIT_FUNC PyInit__pywrap_tensorflow_internal() {
  static PyModuleDef module = {
      PyModuleDef_HEAD_INIT, "_pywrap_tensorflow_internal", nullptr, -1, methods};
  return PyModule_Create(&module);
}
#endif
