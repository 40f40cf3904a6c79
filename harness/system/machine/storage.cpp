#include "system/machine/storage.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "dataset/kinds/path_pattern.hpp"
#include "system/machine/mounts.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

struct Disk {
  std::string kind = "unknown";
  std::string model;
};

// A hypervisor can make any storage look like a disk.
bool may_be_virtual(const std::string& model, const fs::path& root) {
  return model.empty() || mentions_any(model, {"Virtual", "VIRTUAL", "QEMU", "VBOX", "Volume"}) ||
         mentions_any(system_files::text_of(root / "proc/cpuinfo"), {" hypervisor"});
}

std::string kind_of_disk(const fs::path& folder, const std::string& model, const fs::path& root) {
  const std::string name = folder.filename();
  // The first are attached over the cloud's network; the last are iSCSI, Fibre Channel and NVMe's.
  if (is_one_of(model, {"Amazon Elastic Block Store", "PersistentDisk", "nvme_card-pd"}) ||
      name.starts_with("rbd") || name.starts_with("nbd") ||
      mentions_any(folder.lexically_relative(root).native(),
                   {"/session", "/rport-", "/nvme-fabrics/"})) {
    return "network";
  }
  const bool is_instance_storage = mentions_any(
      model, {"EC2 NVMe Instance Storage", "nvme_card", "EphemeralDisk", "NVMe Direct Disk"});
  return is_instance_storage || !may_be_virtual(model, root) ? "local" : "unknown";
}

// LVM, RAID and encryption are what the disks under them are.
Disk disk_at(const fs::path& link, const fs::path& root, int depth = 0) {
  constexpr int kDeepest = 8;
  std::error_code error;
  fs::path folder = fs::canonical(link, error);
  if (error || depth > kDeepest) {
    return {};
  }
  if (fs::exists(folder / "partition", error)) {
    folder = folder.parent_path();
  }
  std::optional<Disk> all;
  for (fs::directory_iterator part(folder / "slaves", error);
       !error && part != fs::directory_iterator(); part.increment(error)) {
    const Disk disk = disk_at(part->path(), root, depth + 1);
    const Disk others = all.value_or(disk);
    const bool over_network = disk.kind == "network" || others.kind == "network";
    all = {disk.kind == others.kind ? disk.kind : (over_network ? "network" : "unknown"),
           disk.model == others.model ? disk.model : ""};
  }
  if (all) {
    return *all;
  }
  const std::string model = system_files::text_of(folder / "device/model");
  return {kind_of_disk(folder, model, root), model};
}

std::string kind_of(const std::string& type, const Disk& disk) {
  if (is_one_of(type, {"tmpfs", "ramfs"})) {
    return "memory";
  }
  return is_one_of(type, {"nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs", "beegfs",
                          "wekafs", "afs", "fuse.glusterfs", "fuse.sshfs", "fuse.s3fs",
                          "fuse.gcsfuse", "fuse.juicefs", "fuse.rclone", "fuse.ceph-fuse"})
             ? "network"
             : disk.kind;
}

}  // namespace

std::string Storage::text() const {
  return file_system + (model.empty() ? "" : " on " + model) +
         (kind == "network" || kind == "memory" ? " (" + kind + ")" : "");
}

std::optional<Storage> storage_under(const std::filesystem::path& path,
                                     const std::filesystem::path& root) {
  std::error_code error;
  const std::filesystem::path real =
      std::filesystem::canonical(folder_of_pattern(path).value_or(path), error);
  std::optional<MountEntry> holder;
  for (MountEntry& mount : read_mounts(root)) {
    const bool holds = std::ranges::mismatch(mount.point, real).in1 == mount.point.end();
    if (holds && (!holder || mount.point.native().size() >= holder->point.native().size())) {
      holder = std::move(mount);
    }
  }
  if (error || !holder) {
    return std::nullopt;
  }
  const Disk disk = disk_at(root / "sys/dev/block" / holder->device, root);
  return Storage{holder->type, kind_of(holder->type, disk), disk.model};
}

}  // namespace funnel
