// A queueing model of workers that share CPUs.
#pragma once

namespace funnel {

// Workers that are never short of input. Times are in seconds per item.
struct BusyWorkers {
  int count = 1;
  double cpu = 0;
  double asleep = 0;
};

// The pipeline's other workers, which handle the same items and so need CPU in proportion.
struct OtherWorkers {
  int count = 0;
  double cpu = 0;
};

// The busy workers' items per second, from the exact solution of a closed network in which the CPUs
// are shared equally by all that are ready to run. With no other workers and no imbalance, that is
// what mean value analysis gives.
//
// imbalance is the share of one CPU that goes unused when exactly as many threads are ready as
// there are CPUs, because some of them wait behind each other. It halves with each thread more or
// fewer.
double shared_cpu_rate(const BusyWorkers& busy, const OtherWorkers& others, int cpus,
                       double imbalance);

}  // namespace funnel
