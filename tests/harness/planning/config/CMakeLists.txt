funnel_add_test(config LIBRARIES funnel_config)
