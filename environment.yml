# All that Funnel needs to build and test, without root. See docs/install.md.
name: funnel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - binutils
  - cmake >=3.23
  - ninja
  - pkg-config
  - benchmark >=1.6
  - cli11
  - fmt
  - nlohmann_json
  - rapidjson
  - xxhash
  - libboost-devel
  - libarchive
  - libcurl
  - nettle
  - bzip2
  - liblzma-devel
  - lz4-c
  - zstd
  - libsndfile
  - mpg123
  - lmdb
  - libiconv
  - libjpeg-turbo
  - libpng
  - libtiff
  - libwebp-base
  - zlib
  - libopencv >=5
  - onednn * omp*
  # For the tests.
  - gtest
  - gmock
  - jsonschema
  - numpy
  - openssl
  - pillow
  - pytest
  - python-lmdb
  - scipy
