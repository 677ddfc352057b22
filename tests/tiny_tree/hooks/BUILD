exports_files(["compile.sh"])
