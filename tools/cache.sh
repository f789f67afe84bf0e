# shellcheck shell=bash
# The cache, outside the checkout, of the other systems that tests and benchmarks run.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/weir-peers

# make_once KIND KEY COMMAND [ARG...] sets `made` to the folder for KEY. If that is missing, `COMMAND FOLDER ARG...`
# fills it first. The folder appears whole or not at all.
make_once() {
  local staging
  made=$cache/$1/$(sha256sum <<<"$2" | cut -c1-16)
  [[ ! -d $made ]] || return 0
  mkdir -p "$cache/$1"
  staging=$(mktemp -d "$made.XXXX")
  "$3" "$staging" "${@:4}" >&2
  mv -T "$staging" "$made" 2>/dev/null || rm -r "$staging"
}
