// An extension module, as the wheel's are: Python.h, a version script, and no libpython.
#include <Python.h>

extern "C" int canary();

static PyObject* run(PyObject*, PyObject*) { return PyLong_FromLong(canary()); }

static PyMethodDef methods[] = {
    {"run", run, METH_NOARGS, "0, if the C++ library works."},
    {nullptr, nullptr, 0, nullptr},
};

#if PY_MAJOR_VERSION >= 3
static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "canary", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr,
};

PyMODINIT_FUNC PyInit_canary() { return PyModule_Create(&definition); }
#else
PyMODINIT_FUNC initcanary() { Py_InitModule("canary", methods); }
#endif
