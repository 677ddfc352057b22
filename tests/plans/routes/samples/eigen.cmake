include(ExternalProject)
ExternalProject_Add(eigen
    URL ${address_matched_in_workspace_bzl}
    URL_HASH SHA256=0
    CONFIGURE_COMMAND "" BUILD_COMMAND ""
    INSTALL_COMMAND ${CMAKE_COMMAND} -E copy <SOURCE_DIR>/revision ${CMAKE_BINARY_DIR}
)
