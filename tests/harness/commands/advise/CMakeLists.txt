funnel_add_test(advise LIBRARIES funnel_advise)
