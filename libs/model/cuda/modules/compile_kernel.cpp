// Compiles a kernel to PTX during the build, since NVIDIA's wheels for CUDA 12 have no nvcc.
// Usage: compile_kernel SOURCE FUNCTION OUTPUT.cpp, where FUNCTION will give the text.
#include <nvrtc.h>

#include <array>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 4) {
    return 2;
  }
  std::ostringstream source;
  source << std::ifstream(argv[1]).rdbuf();
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  // The oldest cards that this CUDA supports. The driver finishes the code for the one that it has.
  const std::array options{major >= 13 ? "-arch=compute_75" : "-arch=compute_50", "-default-device",
                           "-std=c++17"};
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.str().c_str(), argv[1], 0, nullptr, nullptr);
  const bool compiled =
      nvrtcCompileProgram(program, options.size(), options.data()) == NVRTC_SUCCESS;
  std::size_t size = 1;
  (compiled ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(program, &size);
  std::string text(size, '\0');
  (compiled ? nvrtcGetPTX : nvrtcGetProgramLog)(program, text.data());
  text.pop_back();
  nvrtcDestroyProgram(&program);
  if (!compiled) {
    std::cerr << text << '\n';
    return 1;
  }
  std::ofstream output(argv[3]);
  output << "extern \"C\" const char* " << argv[2] << "() { return R\"ptx(" << text
         << ")ptx\"; }\n";
  return output.flush() ? 0 : 1;
}
