# shellcheck shell=bash
# Makes an installed tree self-contained, and checks that it is. Needs build.sh.

# shellcheck source=scripts/lib/toolchain.sh
source "$ROOT/scripts/lib/toolchain.sh"

# What manylinux_2_28 allows.
declare -A NEWEST_VERSION=([GLIBC]=2.28 [GLIBCXX]=3.4.24 [CXXABI]=1.3.11 [GCC]=7.0.0)

# Every system has these, and they must match its loader. A process can have only one unwinder.
SYSTEM_LIBRARY='^(ld-linux-x86-64|lib(c|m|mvec|dl|pthread|rt|resolv|util|gcc_s))\.so\.'
# The plugins look for these on the machine that has the GPU.
NVIDIA_LIBRARY='^lib(cuda|cudart|cublas|cublasLt|cudnn[a-z_]*|nvjpeg|nvidia-ml)\.so\.'
# It must be that of the cluster's launcher.
MPI_LIBRARY='^libmpi\.so\.'
# Ends each bundled library's name, so that no other code gets it in place of the system's.
OWN_SUFFIX=.funnel

# elf_files FOLDER...
elf_files() {
  local file
  find "$@" -type f | sort | while read -r file; do
    if cmp --silent --bytes=4 "$file" <(printf '\177ELF'); then
      echo "$file"
    fi
  done
}

# The programs and plugins of TREE.
own_files() {
  elf_files "$1/bin" "$1/lib/funnel"
}

# needed_libraries FILE: prints "NAME PATH" for each library, direct or not, that has to travel
# with it. PATH is empty if the loader finds none.
needed_libraries() {
  local name path
  local -A found=() seen=()
  while read -r name path; do
    found[$name]=$path
  done < <(ldd "$1" 2>/dev/null | sed -n 's/^\t\(.*\) => \(.*\) (0x[0-9a-f]*)$/\1 \2/p')
  # ldd's own list would include what only NVIDIA's libraries need.
  local queue=("$1")
  while ((${#queue[@]} > 0)); do
    for name in $(readelf --dynamic "${queue[0]}" | sed -n 's/.*(NEEDED).*\[\(.*\)\]$/\1/p'); do
      if [[ $name =~ $SYSTEM_LIBRARY || $name =~ $NVIDIA_LIBRARY || $name =~ $MPI_LIBRARY ||
        -n ${seen[$name]:-} ]]; then
        continue
      fi
      seen[$name]=yes
      echo "$name ${found[$name]:-}"
      if [[ -n ${found[$name]:-} ]]; then
        queue+=("${found[$name]}")
      fi
    done
    queue=("${queue[@]:1}")
  done
}

# bundle_libraries TREE: copies them into its lib/, and prints their names.
bundle_libraries() {
  local file name path
  while read -r file; do
    while read -r name path; do
      if [[ -n $path && ! -e $1/lib/$name$OWN_SUFFIX ]]; then
        if [[ ! $path -ef $TOOLCHAIN/lib/$name ]]; then
          say "$path is not the toolchain's, so its licence is unknown."
          return 1
        fi
        install --mode=644 -- "$path" "$1/lib/$name$OWN_SUFFIX" || return
        echo "$name"
      fi
    done < <(LD_LIBRARY_PATH='' needed_libraries "$file")
  done < <(own_files "$1")
}

# point_at_bundle TREE NAME...: has every file ask for those libraries by their new names, in lib/.
point_at_bundle() {
  local tree=$1 patchelf=$TOOLCHAIN/bin/patchelf file name options=()
  for name in "${@:2}"; do
    options+=(--replace-needed "$name" "$name$OWN_SUFFIX")
    "$patchelf" --set-soname "$name$OWN_SUFFIX" "$tree/lib/$name$OWN_SUFFIX" || return
  done
  while read -r file; do
    "$patchelf" "${options[@]}" "$file" && "$patchelf" --set-rpath \
      "\$ORIGIN/$(realpath --relative-to="${file%/*}" -- "$tree/lib")" "$file" || return
  done < <(elf_files "$tree")
}

# make_self_contained TREE
make_self_contained() {
  local names files libraries
  names=$(bundle_libraries "$1") || return
  mapfile -t libraries <<<"$names"
  mapfile -t files < <(elf_files "$1")
  "$TOOLCHAIN_BIN-strip" -- "${files[@]}" &&
    python3 "$ROOT/scripts/lib/private_runtime.py" "$TOOLCHAIN/bin/patchelf" \
      "$1/lib/libstdc++.so.6$OWN_SUFFIX" "${files[@]}" &&
    point_at_bundle "$1" "${libraries[@]}" &&
    copy_licences "$1/share/funnel/licences" "${libraries[@]}"
}

# check_resolved TREE: the loader takes every library from the tree itself.
check_resolved() {
  local file name path status=0
  while read -r file; do
    while read -r name path; do
      if [[ -z $path ]]; then
        say "${file#"$1"/} needs $name, which was not found."
        status=1
      elif [[ ! $path -ef $1/lib/$name ]]; then
        say "${file#"$1"/} takes $name from outside the archive: $path"
        status=1
      fi
    done < <(LD_LIBRARY_PATH='' needed_libraries "$file")
  done < <(own_files "$1")
  return "$status"
}

# is_too_new VERSION, such as GLIBC_2.36
is_too_new() {
  local family=${1%%_*} number=${1#*_}
  local newest=${NEWEST_VERSION[$family]:-}
  if [[ $number != [0-9]* ]]; then
    # Such as GLIBC_ABI_DT_RELR, which came with 2.36, and GLIBC_PRIVATE.
    [[ $family == GLIBC ]]
  else
    [[ -n $newest ]] && ! printf '%s\n' "$number" "$newest" | sort --version-sort --check=quiet
  fi
}

# check_versions TREE: nothing needs more of the system's libraries than NEWEST_VERSION.
check_versions() {
  local file version status=0
  while read -r file; do
    for version in $(readelf --version-info --wide "$file" |
      sed -n 's/.* Name: \([^ ]*\)  Flags: none .*/\1/p'); do
      if is_too_new "$version"; then
        say "${file#"$1"/} needs $version; the limit is ${NEWEST_VERSION[${version%%_*}]}."
        status=1
      fi
    done
  done < <(elf_files "$1")
  return "$status"
}

# pack_tree TREE MOST_BYTES: writes TREE.tar.gz. Minimal systems have gzip, but not xz or zstd.
pack_tree() {
  tar --create --directory "${1%/*}" --owner=0 --group=0 --sort=name "${1##*/}" >"$1.tar" &&
    "$TOOLCHAIN/bin/libdeflate-gzip" -9 -c "$1.tar" >"$1.tar.gz.part" && rm -- "$1.tar" &&
    check_size "$1.tar.gz.part" "$2" && mv -- "$1.tar.gz.part" "$1.tar.gz"
}

# check_size FILE MOST_BYTES
check_size() {
  local bytes
  bytes=$(stat --format=%s -- "$1") || return
  if ((bytes > $2)); then
    say "${1##*/} has $bytes bytes; the limit is $2."
    return 1
  fi
}
