funnel_add_test(ranks LIBRARIES funnel_ranks)
