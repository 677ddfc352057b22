# Tools

# begin_tool NAME KEY [PLACE]: links $TOOLS/NAME, and succeeds if the tool has yet to be installed.
# Until finish_tool, $TOOLS is the tool's own folder in the cache, so paths written then last.
begin_tool() {
  local variable link=$TOOLS/$1 home=$STORE/tools/$1-$2
  variable=TFWIZARD_TOOL_$(printf %s "$1" | tr 'a-z-' 'A-Z_')
  if [ -n "${!variable:-}" ]; then
    [ -e "${!variable}" ] || fail "$variable names ${!variable}, which does not exist."
    use_own_tool "$1" "$(absolute "${!variable}")" "${3:-}" || fail "Cannot make $link."
    return 1
  fi
  [ "$(readlink "$link")" = "$home/$1" ] || { rm -rf "$link" && ln -s "$home/$1" "$link"; } ||
    fail "Cannot make $link."
  exec 9>"$home.lock"
  ! have flock || flock 9
  if [ -e "$home/installed" ]; then
    exec 9>&-
    return 1
  fi
  { rm -rf "$home" && mkdir -p "$home/$1"; } || fail "Cannot make $home."
  TOOL=$home/$1 TOOL_VARIABLE=$variable LINKED_TOOLS=$TOOLS TOOLS=$home
}

finish_tool() {
  touch "$TOOLS/installed"
  TOOLS=$LINKED_TOOLS
  exec 9>&-
}

# use_own_tool NAME PATH PLACE: a folder stands for the tool, and a program for its bin/NAME.
# PLACE is a folder inside the tool's, where the plan looks for either instead.
use_own_tool() {
  local name home=${TOOLS:?}/$1
  rm -rf "$home"
  [ -z "$3" ] || mkdir "$home"
  if [ -d "$2" ]; then ln -s "$2" "$home${3:+/$3}"; return; fi
  for name in "$1" $([ "$1" != python ] || echo python3); do
    printf '#!%s\nexec %q "$@"\n' "$BASH" "$2" | write_file "$home/${3:-bin}/$name" --executable
  done
}

accept_licence() {
  local answer=${TFWIZARD_ACCEPT_NVIDIA_LICENCE:-}
  [[ -n $answer || ! -t 0 ]] || read -r -p "Do you accept $1? [y/N] " answer
  [[ $answer == [1yY]* ]] || fail "To accept $1, set TFWIZARD_ACCEPT_NVIDIA_LICENCE=1."
}

conda_create() {
  micromamba create --quiet --yes --override-channels \
    --channel "${TFWIZARD_CONDA_CHANNEL:-conda-forge}" --prefix "$@" </dev/null
}

conda_install() {
  have micromamba || fail "Install micromamba, or name your own copy of this tool in $TOOL_VARIABLE."
  rmdir "$TOOL"
  conda_create "$TOOL" "$@"
}

conda_add_alone() {
  conda_create "$SCRATCH/alone" --no-deps "$@"
  cp -RP "$SCRATCH/alone/." "$TOOL"
  rm -rf "$SCRATCH/alone"
}

python_in() { if [ -e "$1/bin/python" ]; then echo "$1/bin/python"; else echo "$1/python.exe"; fi; }

pip_install() { "$(python_in "$TOOL")" -E -s -m pip install --quiet -- "$@"; }

# npm_unpack NAME@VERSION
npm_unpack() {
  local name=${1%@*} registry=${TFWIZARD_NPM_REGISTRY:-${NPM_CONFIG_REGISTRY:-}}
  [ -n "$registry" ] || { need npm nodejs && registry=$(npm config get registry); }
  get "${registry%/}/$name" --output "$SCRATCH/index"
  get "${registry%/}/$name/-/${name##*/}-${1##*@}.tgz" --output "$SCRATCH/package"
  grep -q "\"shasum\": *\"$(digest 1 "$SCRATCH/package")\"" "$SCRATCH/index" ||
    fail "$1 does not match the checksum in the npm registry."
  tar --no-same-owner -xzf "$SCRATCH/package" -C "$TOOL" --strip-components=1
}
