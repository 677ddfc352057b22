load("//:switch.bzl", "switch")
switch(name = "switch")
local_repository(name = "pybind11_protobuf", path = "casters")
