# shellcheck shell=bash
# The compiler and libraries of the archive, which need no more than glibc 2.28. Needs build.sh.

TOOLCHAIN=$DOWNLOAD_DIR/toolchain
TOOLCHAIN_BIN=$TOOLCHAIN/bin/x86_64-conda-linux-gnu
TOOLCHAIN_PACKAGES=(
  sysroot_linux-64=2.28 gxx_impl_linux-64=12 'patchelf>=0.18'
  benchmark cli11 fmt nlohmann_json rapidjson xxhash libboost-devel
  libarchive libiconv bzip2 liblzma-devel lz4-c zstd zlib libcurl nettle lmdb
  libsndfile mpg123 libjpeg-turbo libpng libtiff libwebp-base libdeflate openmpi=4.1
  # This and OpenCV make up most of the size, so their versions are fixed.
  'onednn=3.13.*=omp*'
)
# Without what it depends on, which is a gigabyte for the modules that Funnel leaves out.
OPENCV_PACKAGE='libopencv=4.13.*=headless*'
# Their code is compiled into the programs and plugins.
COMPILED_IN=(cli11 nlohmann_json rapidjson xxhash libboost-headers libarchive libstb-dev)

# Keeps each package's licence in licences/NAME/, since micromamba's own cache may be cleared.
keep_conda_licences() {
  local record package unpacked
  for record in "$TOOLCHAIN"/conda-meta/*.json; do
    package=$(basename -- "$record" .json)
    local folder=$TOOLCHAIN/licences/${package%-*-*}
    unpacked=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$record")
    mkdir -p -- "$folder"
    echo "conda-forge's $package, under $(sed -n 's/^ *"license": "\(.*\)",$/\1/p' "$record")" \
      >"$folder/SOURCE"
    for texts in "$unpacked"/{info,share}/licenses; do
      if [[ -d $texts ]]; then
        cp --recursive --dereference -- "$texts/." "$folder" || return
      fi
    done
  done
}

# conda-forge has neither stb nor KISS FFT. Debian's need nothing of a newer glibc.
add_debian_packages() {
  local package
  cp --recursive /usr/include/{stb,kissfft} "$TOOLCHAIN/include" &&
    cp --no-dereference /usr/lib/x86_64-linux-gnu/libkissfft-float.so* "$TOOLCHAIN/lib" || return
  for package in libstb-dev libkissfft-dev; do
    install -D --mode=644 "/usr/share/doc/$package/copyright" -t "$TOOLCHAIN/licences/$package" &&
      dpkg-query --show --showformat 'The Debian package ${Package} ${Version}\n' "$package" \
        >"$TOOLCHAIN/licences/$package/SOURCE" || return
  done
}

# patch_library NAME PATCHELF_ARGUMENT...: as a new file, since the old is also micromamba's cache.
patch_library() {
  local file
  file=$(readlink -f -- "$TOOLCHAIN/lib/$1")
  "$TOOLCHAIN/bin/patchelf" "${@:2}" --output "$file.new" "$file" && mv -- "$file.new" "$file"
}

# OpenCV links LAPACK for its matrix algebra, which no stage uses. With Fortran's runtime that is
# 5 MB too many, so OpenCV gets functions of the same names that abort.
leave_out_lapack() {
  nm --dynamic --undefined-only --format=just-symbols "$TOOLCHAIN/lib/libopencv_core.so" |
    sed -nE 's/^(cblas_.*|[sd][a-z]+_)$/void \1(void) { __builtin_abort(); }/p' |
    "$TOOLCHAIN_BIN-gcc" -shared -fPIC -x c - -o "$TOOLCHAIN/lib/libno_lapack.so" &&
    patch_library libopencv_core.so --remove-needed libcblas.so.3 \
      --replace-needed liblapack.so.3 libno_lapack.so
}

adapt_libraries() {
  # OpenCV's codecs need dozens of other libraries.
  rm -- "$TOOLCHAIN"/lib/libopencv_imgcodecs.* && leave_out_lapack &&
    # It has no name, so programs would ask for it by its whole path.
    patch_library liblmdb.so --set-soname liblmdb.so
}

# Installs it, unless it was installed there with these packages.
provide_toolchain() {
  local wanted="$TOOLCHAIN ${TOOLCHAIN_PACKAGES[*]} $OPENCV_PACKAGE"
  if [[ $(cat "$TOOLCHAIN/installed" 2>/dev/null) == "$wanted" ]]; then
    return
  fi
  if ! command -v micromamba >/dev/null; then
    say "The compiler and libraries come from conda-forge. Install micromamba, and put it on the PATH."
    return 1
  fi
  say "Installing a compiler and libraries for glibc 2.28 into $TOOLCHAIN"
  rm -rf -- "$TOOLCHAIN"
  local -x CONDA_OVERRIDE_GLIBC=2.28
  from_conda_forge create "$TOOLCHAIN" "${TOOLCHAIN_PACKAGES[@]}" &&
    from_conda_forge install "$TOOLCHAIN" --no-deps "$OPENCV_PACKAGE" &&
    adapt_libraries && keep_conda_licences && add_debian_packages &&
    echo "$wanted" >"$TOOLCHAIN/installed"
}

# package_of LIBRARY, such as libfmt.so.12
package_of() {
  local file record
  file=$(basename -- "$(readlink -f -- "$TOOLCHAIN/lib/$1")")
  case $file in
    libkissfft*) echo libkissfft-dev ;;
    libno_lapack.so) echo libopencv ;;
    *) record=$(grep -lF "\"lib/$file\"" "$TOOLCHAIN"/conda-meta/*.json) &&
      basename -- "${record%-*-*}" ;;
  esac
}

# copy_licences FOLDER LIBRARY...: theirs, and those of the code that is compiled in.
copy_licences() {
  local library package packages=("${COMPILED_IN[@]}")
  for library in "${@:2}"; do
    package=$(package_of "$library") || return
    packages+=("$package")
  done
  mkdir -p -- "$1"
  for package in "${packages[@]}"; do
    cp --recursive -- "$TOOLCHAIN/licences/$package" "$1" || return
  done
  # Some only name their licence. These are the full texts.
  cp --recursive --dereference /usr/share/common-licenses "$1"
}
