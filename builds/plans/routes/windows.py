"""What the two Windows routes share."""

# Windows' own programs fail without these, so every command gets the machine's values.
SYSTEM_VARIABLES = (
    "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "TEMP", "TMP", "USERNAME",
    "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
    "PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS", "VS140COMNTOOLS",
    "BAZEL_SH", "BAZEL_VS", "BAZEL_VC",
)  # fmt: skip
