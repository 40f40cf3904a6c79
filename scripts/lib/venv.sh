# shellcheck shell=bash
# Python packages that the scripts install for themselves. Needs packages.sh.

# For downloads that are too large to repeat for each checkout.
# shellcheck disable=SC2034 # the scripts that source this file use it
DOWNLOAD_DIR=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/funnel-downloads

# provide_venv FOLDER PIP_ARGUMENT...: makes it, unless it was made there with these arguments.
provide_venv() {
  local venv=$1
  shift
  if [[ $(cat "$venv/installed" 2>/dev/null) != "$venv $*" || ! -x $venv/bin/python ]]; then
    install_packages python3-venv
    say "Installing into $venv: $*"
    python3 -m venv --clear "$venv" &&
      "$venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir "$@" >&2 &&
      echo "$venv $*" >"$venv/installed"
  fi
}

# provide_large_venv FOLDER PYTHON_CODE REQUIREMENT...: the same for gigabytes, in much less time.
# Only what the code imports is compiled to bytecode, since all of it would take minutes.
provide_large_venv() {
  local venv=$1 imports=$2
  shift 2
  if [[ $(cat "$venv/installed" 2>/dev/null) == "$venv $*" && -x $venv/bin/python ]]; then
    return
  fi
  install_packages python3-venv
  say "Installing into $venv: $*"
  python3 -m venv --clear "$venv" || return
  local pip=("$venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir)
  # uv does not read pip's settings, so it would pass by an index that they name.
  if [[ $("$venv/bin/pip" config list) =~ index|proxy ]]; then
    "${pip[@]}" --no-compile "$@" >&2 || return
  else
    "${pip[@]}" uv==0.14.0 >&2 || return
    # On the same file system as the venv, files are linked from the cache and not copied.
    "$venv/bin/uv" pip install --quiet --system-certs --cache-dir "$venv/cache" \
      --python "$venv/bin/python" "$@" >&2 || return
    rm -rf -- "$venv/cache"
  fi
  env -u PYTHONDONTWRITEBYTECODE "$venv/bin/python" -c "$imports" >&2 &&
    echo "$venv $*" >"$venv/installed"
}
