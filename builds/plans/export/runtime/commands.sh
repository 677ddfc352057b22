# Commands

# run FOLDER [--stdout FILE] [--timeout SECONDS] [NAME=VALUE...] -- PROGRAM [ARGUMENT...]
run() (
  local name value launcher=(env -i)
  cd "$1" || exit
  shift
  if [ "$1" = --stdout ]; then exec >"$2" && shift 2; fi
  if [ "$1" = --timeout ]; then
    ! have timeout || launcher=(timeout --foreground "$2" env -i)
    shift 2
  fi
  # Inside a git checkout, the `git apply` of TensorFlow's rules skips a patch and succeeds.
  launcher+=("GIT_CEILING_DIRECTORIES=$(dirname "$SRC")$PATH_SEPARATOR$(dirname "$WORK")")
  for name in "${PASSED_ON[@]}"; do
    if value=$(printenv "$name"); then launcher+=("$name=$value"); fi
  done
  while [ "$1" != -- ]; do
    launcher+=("$1")
    if [[ $1 == PATH=* ]] && have cygpath; then
      launcher+=("PATH=$(cygpath -up "${1#*=}")" 'MSYS2_ARG_CONV_EXCL=*')
    fi
    shift
  done
  shift
  exec "${launcher[@]}" "$@" </dev/null 9>&-
)

expect_file() { [ -e "$1" ] || fail "The command reported success, but did not write $1."; }

# install_wheel -- [REQUIREMENT...]: the newest wheel in $OUT, into an environment of its own.
install_wheel() {
  local file wheel='' place=()
  for file in "$OUT"/*.whl; do
    [[ -n $wheel && ! $file -nt $wheel ]] || wheel=$file
  done
  expect_file "$wheel"
  export PYTHONUSERBASE=$WORK/verify/environment
  rm -rf "$PYTHONUSERBASE"
  TEST_PYTHON=$(python_in "$TOOLS/python")
  if "$TEST_PYTHON" -m venv "$PYTHONUSERBASE" 2>/dev/null; then
    TEST_PYTHON=$PYTHONUSERBASE/bin/python
    [ -e "$TEST_PYTHON" ] || TEST_PYTHON=$PYTHONUSERBASE/Scripts/python.exe
  else # Python 2
    place=(--user --ignore-installed)
  fi
  "$TEST_PYTHON" -E -m pip install --quiet ${place[@]+"${place[@]}"} "$@" "$wheel"
}

# run_smoke_test NAME [ARGUMENT...]
run_smoke_test() {
  local status=0
  (cd "$WORK/verify" && env -u PYTHONPATH "$TEST_PYTHON" "$1.py" "${@:2}") || status=$?
  case $status in
    77) echo "GPU not run: TensorFlow sees none on this machine." ;;
    132) fail "The wheel uses instructions that this CPU lacks. Try it where it will be used." ;;
    *) return "$status" ;;
  esac
}
