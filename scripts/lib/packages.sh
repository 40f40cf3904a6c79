# shellcheck shell=bash
# The Debian and Ubuntu packages that Funnel needs, and how to get them.

# shellcheck disable=SC2034 # the scripts that source this file use the lists
{
  BUILD_PACKAGES=(
    g++ cmake ninja-build
    libbenchmark-dev nlohmann-json3-dev rapidjson-dev libcli11-dev libfmt-dev libxxhash-dev
    libboost-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev liblz4-dev
    libcurl4-openssl-dev nettle-dev libsndfile1-dev libmpg123-dev libkissfft-dev
    libjpeg-dev libpng-dev libwebp-dev libtiff-dev libstb-dev liblmdb-dev
    libopencv-core-dev libopencv-imgproc-dev libopencv-imgcodecs-dev libdnnl-dev
  )
  TEST_PACKAGES=(
    libgtest-dev libgmock-dev libbenchmark-tools python3-scipy python3-pytest python3-jsonschema
    python3-pil python3-lmdb python3-venv pkg-config dpkg-dev chromium libopenmpi-dev openmpi-bin
    openssl zstd libcurl4 zsh python3-pandas python3-nbclient python3-botocore
  )
  # All else that scripts/archive needs is from conda-forge.
  ARCHIVE_PACKAGES=(binutils cmake ninja-build python3 libstb-dev libkissfft-dev)
  LINT_PACKAGES=(git clang-format-19 clang-tidy-22 shellcheck)
  SANITIZER_PACKAGES=(clang-22 libclang-rt-22-dev llvm-22)
}

say() {
  printf '%s\n' "$*" >&2
}

# Prints those of the named packages that no installed package is, or provides.
missing_packages() {
  local installed package
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr ', ' '\n')
  for package in "$@"; do
    grep -qxF -- "$package" <<<"$installed" || printf '%s\n' "$package"
  done
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return 1
    apt=(sudo "${apt[@]}")
  fi
  # One dead third-party repository fails the update, though the packages can be had.
  "${apt[@]}" update || true
  local package available=()
  for package in "$@"; do
    if [[ -n $(apt-cache show "$package" 2>/dev/null) ]]; then
      available+=("$package")
    fi
  done
  "${apt[@]}" install --yes --no-install-recommends "${available[@]}" &&
    ((${#available[@]} == $#))
}

# Never fails: the libraries may have come from elsewhere, and the build says what it lacks.
install_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu, so nothing is installed for you."
    say "Funnel needs this system's equivalents of: $*"
    say "Trying with what is here."
    return
  fi
  local missing
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]} == 0)); then
    return
  fi
  say "Installing: ${missing[*]}"
  if ! apt_install "${missing[@]}" >&2 </dev/null; then
    mapfile -t missing < <(missing_packages "$@")
    say "Some packages could not be installed. As root, run: apt-get install ${missing[*]}"
    say "Trying with what is here."
  fi
}

# from_conda_forge create|install FOLDER ARGUMENT...
from_conda_forge() {
  micromamba "$1" --yes --quiet --prefix "$2" --override-channels --channel conda-forge \
    "${@:3}" >&2
}
