funnel_add_test(engine THREADED LIBRARIES funnel_engine funnel_test_planning
  DEPENDS emulated_gpu.sleep simulate.cpu ledger.test misbehave.test numbers.c reporter.test
    shared_copy.test upload.test shards.test copies.test stack.test counting.test)
