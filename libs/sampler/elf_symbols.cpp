#include "sampler/elf_symbols.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace funnel::sampling {
namespace {

using Symbols = std::map<std::string, Elf64_Sym>;

// Empty unless all of them are there.
template <class T>
std::vector<T> read_table(int file, std::uint64_t offset, std::uint64_t count) {
  std::vector<T> table(count <= (64U << 20U) / sizeof(T) ? count : 0);
  const std::size_t bytes = table.size() * sizeof(T);
  if (pread(file, table.data(), bytes, static_cast<off_t>(offset)) != static_cast<ssize_t>(bytes)) {
    table.clear();
  }
  return table;
}

Symbols python_symbols(int file, const std::vector<Elf64_Shdr>& sections) {
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) {
    return {};
  }
  const Elf64_Shdr& strings = sections[table->sh_link];
  std::vector<char> names = read_table<char>(file, strings.sh_offset, strings.sh_size);
  names.push_back('\0');
  Symbols found;
  for (const Elf64_Sym& symbol :
       read_table<Elf64_Sym>(file, table->sh_offset, table->sh_size / sizeof(Elf64_Sym))) {
    const std::string_view name = &names[std::min<std::size_t>(symbol.st_name, names.size() - 1)];
    if (symbol.st_shndx != SHN_UNDEF && (name.starts_with("Py") || name == "_PyRuntime")) {
      found.emplace(name, symbol);
    }
  }
  return found;
}

int minor_version_of(int file, const std::vector<Elf64_Shdr>& sections, const Symbols& symbols) {
  const auto version = symbols.find("Py_Version");
  if (version != symbols.end() && version->second.st_shndx < sections.size()) {
    const Elf64_Shdr& section = sections[version->second.st_shndx];
    const auto hex = read_table<std::uint64_t>(
        file, version->second.st_value - section.sh_addr + section.sh_offset, 1);
    return hex.empty() ? 0 : static_cast<int>((hex[0] >> 16U) & 0xffU);
  }
  // Before 3.11, each version is known by a name that it was the first to export.
  for (const auto& [name, minor] :
       {std::pair{"PyIter_Send", 10}, {"PyCMethod_New", 9}, {"Py_RunMain", 8}, {"_PyRuntime", 7}}) {
    if (symbols.contains(name)) {
      return minor;
    }
  }
  return 6;
}

}  // namespace

std::optional<PythonImage> read_python_image(int file) {
  const auto headers = read_table<Elf64_Ehdr>(file, 0, 1);
  if (headers.empty() || std::memcmp(headers[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      headers[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return std::nullopt;
  }
  const auto sections = read_table<Elf64_Shdr>(file, headers[0].e_shoff, headers[0].e_shnum);
  const auto segments = read_table<Elf64_Phdr>(file, headers[0].e_phoff, headers[0].e_phnum);
  const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  Symbols symbols = python_symbols(file, sections);
  if (first == segments.end() || !symbols.contains("Py_GetVersion")) {
    return std::nullopt;
  }
  const int minor = minor_version_of(file, sections, symbols);
  return PythonImage{minor, symbols["_PyRuntime"].st_value - (first->p_vaddr - first->p_offset)};
}

}  // namespace funnel::sampling
