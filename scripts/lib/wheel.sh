# shellcheck shell=bash
# Turns a self-contained tree into the wheel. Needs build.sh and bundle.sh.

WHEEL_TOOLS=(scikit-build-core==0.11.6 auditwheel==6.4.2)
WHEEL_VENV=$DOWNLOAD_DIR/wheel-tools

# pack_wheel TREE FOLDER: writes the wheel there, and prints its path.
pack_wheel() {
  local stage=$2/wheel-stage
  provide_venv "$WHEEL_VENV" "${WHEEL_TOOLS[@]}" || return
  rm -rf -- "$stage" "$2"/funnel_bench-*.whl
  mkdir -p -- "$stage/python"
  # In place of the build, a project that only installs the finished tree.
  cat >"$stage/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
$(grep -o '^project(Funnel VERSION [0-9.]*' "$ROOT/CMakeLists.txt") LANGUAGES NONE)
install(DIRECTORY [[$1/]] DESTINATION . USE_SOURCE_PERMISSIONS COMPONENT funnel)
END
  cp -- "$ROOT/pyproject.toml" "$stage" &&
    cp --recursive -- "$ROOT/python/funnel_bench" "$stage/python" &&
    "$WHEEL_VENV/bin/pip" wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps \
      --wheel-dir "$stage" "$stage" >&2 || return
  # It finds nothing to add, but checks the tag by its own rules. It needs patchelf even so.
  PATH=$TOOLCHAIN/bin:$PATH "$WHEEL_VENV/bin/auditwheel" repair --only-plat --wheel-dir "$2" \
    --plat "manylinux_${NEWEST_VERSION[GLIBC]/./_}_x86_64" --exclude 'libcu[db]*' \
    --exclude 'libnvjpeg.*' --exclude 'libmpi.*' "$stage"/*.whl >&2 || return
  rm -rf -- "$stage"
  printf '%s\n' "$2"/funnel_bench-*.whl
}
