#include "base/interrupt.hpp"
#include "prepare/store.hpp"

namespace funnel::prepare {

namespace {

class FileStore : public Store {
 public:
  FileStore(Destination& destination, Journal& journal, const Checksums& checksums)
      : destination_(destination), journal_(journal), checksums_(checksums) {}

  void verify(std::vector<Record>& records) override {
    std::erase_if(records, [this](const Record& record) {
      throw_if_interrupted();
      return checksums_.has_checksum(record.name)
                 ? !checksums_.is_intact(record.name)
                 : destination_.stamp_of(record.name).value_or(Stamp{}).bytes != record.bytes;
    });
  }
  [[nodiscard]] bool reserves(const std::string& /*name*/) const override { return false; }
  void add(Record record, std::string_view /*image*/) override { journal_.append({&record, 1}); }
  void flush() override {}

 private:
  Destination& destination_;
  Journal& journal_;
  const Checksums& checksums_;
};

}  // namespace

std::unique_ptr<Store> make_file_store(Destination& destination, Journal& journal,
                                       const Checksums& checksums) {
  return std::make_unique<FileStore>(destination, journal, checksums);
}

}  // namespace funnel::prepare
