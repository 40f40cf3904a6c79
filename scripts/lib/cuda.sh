# shellcheck shell=bash
# CUDA's headers and libraries, for the builds that must include the GPU back ends. Needs
# packages.sh and venv.sh.

# NVIDIA's own wheels, the runtime first. CUDA 12's are old ones, since what is built with them also
# runs with every later one. Its nvcc wheel supplies headers only, and
# its early cccl lacks nv/target.
declare -A CUDA_WHEELS=(
  [12]="nvidia-cuda-runtime-cu12==12.1.105 nvidia-cuda-nvcc-cu12==12.1.105
        nvidia-cuda-cccl-cu12==12.6.77 nvidia-cublas-cu12==12.1.3.1 nvidia-cudnn-cu12==9.1.0.70"
  [13]="nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85
        nvidia-cublas==13.1.0.3 nvidia-cudnn-cu13==9.19.0.56"
)
# For decoding on the GPU, where the toolkit lacks them. A driver refuses the PTX of a later NVRTC.
declare -A EXTRA_WHEELS=(
  [12]="nvidia-nvjpeg-cu12==12.4.0.76 nvidia-cuda-nvrtc-cu12==12.0.140"
  [13]="nvidia-nvjpeg==13.0.1.86 nvidia-cuda-nvrtc==13.0.88"
)

# cuda_major_of TOOLKIT: prints nothing unless it has cuBLAS and cuDNN 9 too.
cuda_major_of() {
  local expanded
  [[ -f $1/include/cuda_runtime_api.h ]] || return 0
  expanded=$(printf '%s\n' '#include <cublasLt.h>' '#include <cudnn.h>' 'CUDNN_MAJOR CUDART_VERSION' |
    "${CXX:-g++}" -E -P -x c++ -isystem "$1/include" - 2>/dev/null) || return 0
  sed -n '$s/^9 \([0-9]*\)[0-9]\{3\}$/\1/p' <<<"$expanded"
}

# installed_toolkit MAJOR: prints its folder, or fails.
installed_toolkit() {
  local toolkit nvcc_folder
  # nvcc is asked, since the one on PATH may be a wrapper outside the toolkit.
  nvcc_folder=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p') || true
  for toolkit in "${CUDAToolkit_ROOT:-}" "${nvcc_folder%/bin}" /usr/local/cuda "/usr/local/cuda-$1"*; do
    if [[ $(cuda_major_of "$toolkit") == "$1" ]]; then
      echo "$toolkit"
      return
    fi
  done
  return 1
}

# downloaded_toolkit MAJOR: links the wheels' files into the shape of a toolkit, and prints its folder.
downloaded_toolkit() {
  local venv=$DOWNLOAD_DIR/cuda$1 wheels library
  local toolkit=$venv/toolkit
  read -r -d '' -a wheels <<<"${CUDA_WHEELS[$1]}" || true
  provide_venv "$venv" --no-deps "${wheels[@]}" || return
  if [[ ! -f $toolkit/version.txt ]]; then
    rm -rf -- "$toolkit" &&
      mkdir -p -- "$toolkit"/{bin,include,lib64} &&
      cp --recursive --symbolic-link --force -- \
        "$venv"/lib/python3*/site-packages/nvidia/*/include/. "$toolkit/include" || return
    for library in "$venv"/lib/python3*/site-packages/nvidia/*/lib/*.so.*; do
      ln --symbolic -- "$library" "$toolkit/lib64" &&
        ln --symbolic --force -- "$library" "$toolkit/lib64/$(basename -- "${library%.so.*}").so" ||
        return
    done
    # CMake reads this where there is no nvcc to ask.
    echo "CUDA Version ${wheels[0]#*==}" >"$toolkit/version.txt"
  fi
  echo "$toolkit"
}

# downloaded_extras MAJOR: prints their folders as a CMake list.
downloaded_extras() {
  local venv=$DOWNLOAD_DIR/cuda$1-extras wheels
  read -r -a wheels <<<"${EXTRA_WHEELS[$1]}"
  provide_venv "$venv" --no-deps "${wheels[@]}" &&
    printf '%s;' "$venv"/lib/python3*/site-packages/nvidia/*/
}

# use_cuda MAJOR...: points `configure` and the plugins at the first of these that is installed, or
# else at a download of the first.
use_cuda() {
  local major toolkit=""
  for major in "$@"; do
    toolkit=$(installed_toolkit "$major") && break
  done
  if [[ -z $toolkit ]]; then
    say "CUDA $1 with cuDNN 9 is not installed, so NVIDIA's wheels (about 1 GB) are used."
    major=$1
    toolkit=$(downloaded_toolkit "$1") || return
  fi
  if [[ ! -f $toolkit/include/nvjpeg.h || ! -f $toolkit/include/nvrtc.h ]]; then
    # shellcheck disable=SC2034 # build.sh gives it to CMake
    FUNNEL_CUDA_EXTRAS=$(downloaded_extras "$major") || return
  fi
  export CUDAToolkit_ROOT=$toolkit CUDA_HOME=$toolkit
}
