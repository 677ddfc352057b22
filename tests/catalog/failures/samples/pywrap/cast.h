#ifndef PYBIND11_NAMESPACE
#define PYBIND11_NAMESPACE pybind11 __attribute__((visibility("hidden")))
#endif
namespace PYBIND11_NAMESPACE { struct handle { int value; }; }
namespace pybind11_protobuf { int Cast(pybind11::handle from); }
