set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(generate-words generate/words.cpp)
add_executable(generate-trips generate/trips.cpp)
add_executable(generate-table EXCLUDE_FROM_ALL generate/tables.cpp generate/auctions.cpp generate/shop.cpp)
add_executable(tally-rows EXCLUDE_FROM_ALL tools/tally_rows.cpp)
target_link_libraries(tally-rows PRIVATE simdjson::simdjson)
add_executable(counting-port EXCLUDE_FROM_ALL tools/counting_port.cpp)
target_link_libraries(counting-port PRIVATE weir_connectors ${MIMALLOC})

weir_add_job(streams jobs/streams.cpp jobs/state.cpp jobs/cluster.cpp jobs/keyed.cpp jobs/sinks.cpp)
set_target_properties(streams PROPERTIES EXCLUDE_FROM_ALL ON)

# Only `./dev bench` needs these.
add_custom_target(benchmarks DEPENDS streams generate-table tally-rows counting-port)
