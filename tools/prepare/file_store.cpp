#include "prepare/store.hpp"

namespace funnel::prepare {

namespace {

class FileStore : public Store {
 public:
  FileStore(Destination& destination, Journal& journal)
      : destination_(destination), journal_(journal) {}

  // A power cut may have emptied it. Any other change is the user's, and stays.
  bool holds(const Record& record) override {
    return destination_.stamp_of(record.name).value_or(Stamp{}).bytes > 0;
  }
  [[nodiscard]] bool reserves(const std::string& /*name*/) const override { return false; }
  void add(Record record, std::string_view /*image*/) override { journal_.append({&record, 1}); }
  void flush() override {}

 private:
  Destination& destination_;
  Journal& journal_;
};

}  // namespace

std::unique_ptr<Store> make_file_store(Destination& destination, Journal& journal) {
  return std::make_unique<FileStore>(destination, journal);
}

}  // namespace funnel::prepare
