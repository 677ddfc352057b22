package(default_visibility = ["//visibility:public"])

[
    config_setting(name = name, values = {"define": name + "=true"})
    for name in ("with_xla_support", "no_gcp_support", "no_nccl_support", "framework_shared_object")
]
