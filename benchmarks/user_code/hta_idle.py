"""Prints the share of a trace's time that Holistic Trace Analysis finds the GPU idle."""

import sys
from pathlib import Path

from hta.trace_analysis import TraceAnalysis

trace = Path(sys.argv[1])
analysis = TraceAnalysis(
    trace_files={0: trace.name}, trace_dir=str(trace.parent), include_last_profiler_step=True
)
print(analysis.get_temporal_breakdown(visualize=False)["idle_time_pctg"].iloc[0] / 100)
