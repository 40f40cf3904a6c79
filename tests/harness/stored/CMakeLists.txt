funnel_add_test(stored SOURCES random_result.cpp round_trip_test.cpp LIBRARIES funnel_stored)
