funnel_add_model_stage(conv cudnn
  SOURCES family.cpp networks.cpp LIBRARIES nlohmann_json::nlohmann_json)
