funnel_add_test(watch LIBRARIES funnel_watch)
