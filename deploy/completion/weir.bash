# Completion for bash. The binary knows its commands and options, so this only asks it.
# shellcheck shell=bash
_weir() {
  # shellcheck disable=SC2034 # _init_completion sets all four
  local cur prev words cword reply
  _init_completion -n =: || return
  mapfile -t reply < <("${1/#\~/$HOME}" complete -- "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
  case ${reply[0]-} in
    files) _filedir ;;
    folders) _filedir -d ;;
    words)
      reply=("${reply[@]:1}")
      COMPREPLY=("${reply[@]%%$'\t'*}")
      ;;
  esac
}
complete -F _weir weir
