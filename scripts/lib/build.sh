# shellcheck shell=bash
# Configures and builds into build/, or FUNNEL_BUILD_DIR. Everything is said on standard error,
# which leaves standard output to the program that runs afterwards.

ROOT=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." >/dev/null && pwd -P)
BUILD_DIR=$(readlink -m -- "${FUNNEL_BUILD_DIR:-$ROOT/build}")

# shellcheck source=scripts/lib/packages.sh
source "$ROOT/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/venv.sh
source "$ROOT/scripts/lib/venv.sh"
# shellcheck source=scripts/lib/cuda.sh
source "$ROOT/scripts/lib/cuda.sh"

# One job per core, as far as a compiler's gigabyte of memory allows.
parallel_jobs() {
  if [[ -n ${CMAKE_BUILD_PARALLEL_LEVEL:-} ]]; then
    echo "$CMAKE_BUILD_PARALLEL_LEVEL"
    return
  fi
  local jobs bytes limit_file
  # nproc obeys these, and machines for training often set them to 1.
  jobs=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
  for limit_file in /proc/meminfo /sys/fs/cgroup/memory{.max,/memory.limit_in_bytes}; do
    bytes=$(awk '/^MemAvailable:/ { printf "%.0f", $2 * 1024 } /^[0-9]+$/' "$limit_file" \
      2>/dev/null) || continue
    if [[ -n $bytes ]] && ((bytes >> 30 < jobs)); then
      jobs=$((bytes >> 30))
    fi
  done
  echo $((jobs > 0 ? jobs : 1))
}

# configure PRESET
configure() {
  if ! command -v cmake >/dev/null; then
    say "Funnel is built with CMake 3.22 or later, and there is no cmake here."
    return 1
  fi
  # CMake refuses a cache that was made for another generator, or before the checkout moved.
  local cache=$BUILD_DIR/CMakeCache.txt
  if [[ -f $cache ]] && ! {
    grep -qxF "CMAKE_GENERATOR:INTERNAL=Ninja" "$cache" &&
      [[ $(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$cache") -ef $ROOT ]]
  }; then
    say "$BUILD_DIR was configured for another generator or folder; configuring it afresh."
    rm -rf -- "$cache" "$BUILD_DIR/CMakeFiles"
  fi
  local output options=(--preset "$1" -B "$BUILD_DIR")
  if [[ -n ${CUDAToolkit_ROOT:-} ]]; then
    # The cache may hold another toolkit's files.
    options+=(-U 'CUDA*' -U 'CUDNN*' -D "CUDAToolkit_ROOT=$CUDAToolkit_ROOT"
      -D "FUNNEL_CUDA_EXTRAS=${FUNNEL_CUDA_EXTRAS:-}")
  fi
  if ! output=$(cd -- "$ROOT" && cmake "${options[@]}" 2>&1); then
    say "$output"
    return 1
  fi
  sed -n 's/^-- \(Left out \)/\1/p' <<<"$output" >&2
}

# build PRESET [TARGET]
build() {
  configure "$1"
  cmake --build "$BUILD_DIR" --parallel "$(parallel_jobs)" --target "${2:-all}" >&2
}
