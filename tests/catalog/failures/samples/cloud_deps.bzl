def cloud_deps():
    return select({
        "//tensorflow:api_version_2": [],
        "//tensorflow:no_gcp_support": [],
        "//conditions:default": ["//tensorflow/contrib/cloud"],
    })
