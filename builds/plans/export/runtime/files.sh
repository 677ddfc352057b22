# Downloads and files

# Prints each of apt's entries for a `main` on one line.
apt_entries() {
  local file
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [[ -r $file && $file =~ \.(list|sources)$ ]] || continue
    awk -v kind="${file##*.}" '
      function report() {
        if (entry ~ / main / && tolower(entry) !~ /enabled: *no/) print entry
        entry = ""
      }
      /^[ \t]*#/ { next }
      kind == "list" || !NF { report() }
      { sub(/[ \t]#.*/, ""); gsub(/[\t\r]/, " "); entry = entry " " $0 " " }
      END { report() }' "$file"
  done
}

# Prints the address of each such line. mirror+file: names a list of addresses.
apt_addresses() {
  local entry listed=' mirror\+file:([^ ]+)' address='[[:space:]](https?://[^[:space:]]*[^/[:space:]])'
  while read -r entry; do
    [[ ! $entry =~ $listed ]] || entry=$(grep -sv '^[[:space:]]*#' "${BASH_REMATCH[1]}" || true)
    [[ ! " $entry" =~ $address ]] || echo "${BASH_REMATCH[1]}"
  done
}

# Vendors also serve a `main` in a folder named debian, so Debian's key counts first. Ubuntu, which
# has a `universe`, lacks that key.
debian_mirror() {
  local entries suites='bullseye|bookworm|trixie|forky|duke|sid|(old|un)?stable|testing'
  entries=$(apt_entries)
  {
    grep debian-archive <<<"$entries" | grep -Ev -e '(-security|/updates)[ /]' | apt_addresses
    [[ $entries == *' universe '* ]] ||
      grep -iv signed-by <<<"$entries" | grep -E " ($suites) " | apt_addresses | grep '/debian$'
  } | sed -n 1p || true
}

# Sets ADDRESS to where a URL is asked for, after TFWIZARD_MIRRORS.
locate() {
  local pair pairs original best=
  ADDRESS=$1
  read -r -a pairs <<<"${TFWIZARD_MIRRORS:-}"
  for pair in ${pairs[@]+"${pairs[@]}"}; do
    original=${pair%%=*}
    if [[ $1 == "$original"* && ${#original} -gt ${#best} ]]; then
      best=$original
      ADDRESS=${pair#*=}${1#"$best"}
    fi
  done
  [[ -z $best && -n $CONFINED && $1 != "${DEBIAN_MIRROR:-/}"/* ]] || return 0
  [[ $1 =~ ^(/|file:|https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?/) ]] ||
    fail "$1 is no registry or mirror, and TFWIZARD_DOWNLOADS is registries."
}

get() { curl --fail --silent --show-error --location --globoff --retry 3 --url "$@"; }

# download_either FALLBACK_URL URL SHA256 SHA256_URL: the fallback serves where URL fails.
download_either() {
  if [ -n "$1" ] && { [[ $2 == /pool/* ]] || ! (download "${@:2}"); }; then
    set -- '' "$1" "${@:3}"
  fi
  download "${@:2}"
}

# download URL SHA256 SHA256_URL: sets FILE to a verified copy. With no checksum to go by, the
# first one seen stands from then on.
download() {
  local url=$1 expected=$2 found pin=
  if [[ $url != *://* ]]; then
    [[ $url != /pool/* ]] || fail "apt names no Debian mirror. Set TFWIZARD_DEBIAN_MIRROR."
    [ -f "$url" ] || fail "There is no file $url."
    FILE=$url
  else
    if [ -z "$expected" ]; then
      pin=$STORE/downloads/pin-$(digest 256 <(printf %s "$url"))
      [ ! -f "$pin" ] || expected=$(cat "$pin")
    fi
    FILE=$STORE/downloads/$expected
    [ ! -f "$FILE" ] || return 0
    if [[ -z $expected && -n $3 ]]; then
      locate "$3"
      expected=$(get "$ADDRESS" | grep -Eo -m 1 '[0-9a-f]{64}') || fail "$3 gave no SHA-256."
    fi
    locate "$url"
    FILE=$SCRATCH/download
    get "$ADDRESS" --output "$FILE" || fail "Could not download $url."
  fi
  found=$(digest 256 "$FILE")
  [ "$found" = "${expected:-$found}" ] || fail "$url has SHA-256 $found, but $expected was expected."
  [ "$FILE" != "$url" ] || return 0
  mv "$FILE" "$STORE/downloads/$found"
  FILE=$STORE/downloads/$found
  [ -z "$pin" ] || echo "$found" | tee "$pin"
}

# A .deb is an ar archive: 8 bytes, then members with 60-byte headers. data.tar holds the files.
deb_contents() {
  local offset=8 header size
  while header=$(head -c $((offset + 60)) "$1" | tail -c 60) && size=$((${header:48:10})); do
    offset=$((offset + 60))
    [[ $header != data.tar* ]] || break
    offset=$((offset + size + size % 2))
  done
  head -c $((offset + size)) "$1" | tail -c "$size"
}

# unpack ARCHIVE FOLDER
unpack() {
  mkdir -p "$2"
  case $(head -c 2 "$1" | od -An -tx1 | tr -d ' ') in
    213c) deb_contents "$1" >"$SCRATCH/data" && unpack "$SCRATCH/data" "$2"; return ;;
    504b) need unzip unzip; unzip -qo "$1" -d "$2"; return ;;
    fd37) [ "$(uname)" = Darwin ] || need xz xz ;;
    425a) need bzip2 bzip2 ;;
  esac
  tar --no-same-owner -xf "$1" -C "$2"
}

# fetch archive|file|git|folder URL INTO [OPTION...]: replaces INTO.
fetch() {
  local kind=$1 url=$2 into=$3 new=$SCRATCH/new sha256='' sha256_url='' ref=HEAD mode=644 prefix
  local fallback_url=''
  unset prefix
  shift 3
  while [ $# -gt 0 ]; do
    case $1 in
      --fallback-url) fallback_url=$2 && shift ;;
      --sha256) sha256=$2 && shift ;;
      --sha256-url) sha256_url=$2 && shift ;;
      --ref) ref=$2 && shift ;;
      --strip-prefix) prefix=$2 && shift ;;
      --executable) mode=755 ;;
    esac
    shift
  done
  rm -rf "$new"
  case $kind in
    file)
      download_either "$fallback_url" "$url" "$sha256" "$sha256_url"
      cp "$FILE" "$new"
      chmod "$mode" "$new"
      ;;
    archive)
      download_either "$fallback_url" "$url" "$sha256" "$sha256_url"
      unpack "$FILE" "$new"
      [ -n "${prefix+given}" ] || { prefix=$(ls -A "$new") && [ -d "$new/$prefix" ]; } || prefix=
      [[ -d $new/$prefix && /$prefix/ != */../* ]] || fail "The archive has no folder $prefix."
      new=$new/$prefix
      ;;
    git)
      need git git
      locate "$url"
      git init --quiet "$new"
      git -C "$new" fetch --quiet --depth=1 -- "$ADDRESS" "$ref"
      git -C "$new" -c core.autocrlf=false checkout --quiet FETCH_HEAD
      ;;
    folder)
      [ -d "$url" ] || fail "There is no folder $url."
      [[ $into/ != "${url%/}"/* ]] || fail "Run this from outside $url, or set TFWIZARD_BUILD_DIR."
      cp -RPp "$url/." "$new"
      find "$new" -maxdepth 1 \( -name 'bazel-*' -type l -o -name .tf_configure.bazelrc \) -delete
      ;;
  esac
  rm -rf "$into"
  mkdir -p "$(dirname "$into")"
  mv "$new" "$into"
}

# write_file PATH [--append] [--executable] < TEXT
write_file() {
  mkdir -p "$(dirname "$1")"
  if [[ " ${*:2} " == *" --append "* ]]; then cat >>"$1"; else cat >"$1"; fi
  [[ " ${*:2} " != *" --executable "* ]] || chmod 755 "$1"
}

# apply_diff ROOT [latin-1] < DIFF. An empty repository keeps git from the one that the source may
# hold or lie in, and from its attributes.
apply_diff() {
  local git=("HOME=$SCRATCH" GIT_CONFIG_NOSYSTEM=1 "GIT_DIR=$SCRATCH/git" -- "$(command -v git)")
  if [ "${2-}" = latin-1 ]; then iconv -f UTF-8 -t ISO-8859-1; else cat; fi >"$SCRATCH/diff"
  run "$1" "${git[@]}" init --quiet --template=
  echo '* -text -ident !working-tree-encoding' | write_file "$SCRATCH/git/info/attributes"
  run "$1" "${git[@]}" --work-tree=. apply --unidiff-zero --whitespace=nowarn "$SCRATCH/diff"
}

# replace_first ROOT FILE ANCHOR PATTERN REPLACEMENT: after the anchor, replaces a match of the
# regular expression. In the replacement, ${1} is a group and $$ a dollar sign.
replace_first() { replace 1 "$@"; }
replace_all() { replace -1 "$@"; }
replace() {
  need perl perl
  perl - "$@" <<'PERL'
my ($left, $root, $name, $anchor, $pattern, $new, $optional) = @ARGV;
sub lacking {
  die "error: $name @_\n" unless $optional;
  print "Skipped, as $name @_\n";
  exit;
}
open my $file, "<:raw", "$root/$name" or lacking "is not in this source.";
my $text = do { local $/; <$file> };
my $start = index $text, $anchor;
lacking "does not hold the anchor $anchor" if $start < 0;
my $head = substr $text, 0, $start + length $anchor, "";
sub filled {
  my @groups = map { defined $-[$_] ? substr $_[0], $-[$_], $+[$_] - $-[$_] : "" } 0 .. $#+;
  return $groups[0] unless $left && $left--;
  (my $result = $new) =~ s/\$(?:\$|\{(\d+)\})/defined $1 ? $groups[$1] : "\$"/ge;
  return $result;
}
(my $tail = $text) =~ s/(?:$pattern)/filled($text)/gme or lacking "has no match for $pattern";
chmod +((stat $file)[2] | 0200) & 0777, "$root/$name";
open $file, ">:raw", "$root/$name" or die "error: cannot change $name: $!\n";
print $file $head, $tail;
close $file or die "error: cannot change $name: $!\n";
PERL
}
