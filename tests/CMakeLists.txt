find_package(Catch2 2 REQUIRED)

# Tests are not optimised: that takes far longer than it saves.
add_compile_options(-O0)

add_library(weir_test_main OBJECT main.cpp)
target_link_libraries(weir_test_main PUBLIC Catch2::Catch2)

# weir_add_tests(FOLDER LIBRARY...) builds the tests in FOLDER as one program, build/tests/FOLDER-tests.
function(weir_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}-tests ${sources})
  weir_compile_by_folder(${folder}-tests ${sources})
  target_link_libraries(${folder}-tests PRIVATE weir_test_main ${ARGN})
  set_target_properties(${folder}-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${folder} COMMAND ${folder}-tests)
endfunction()

find_library(LIBCSV csv REQUIRED)
weir_add_tests(input weir_connectors ${LIBCSV})
weir_add_tests(core weir_core)
weir_add_tests(hdfs weir_connectors)
weir_add_tests(kafka_source weir_connectors)
weir_add_job(kafka_source_job systems/job/kafka_source_job.cpp)
weir_add_tests(s3 weir_connectors)
weir_add_tests(output weir_testkit)
weir_add_tests(simulator Weir::testkit)
weir_add_tests(operators weir_testkit)
weir_add_tests(transport weir_transport)
weir_add_tests(network weir_transport)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_executable(weir-conformance ${conformance_sources})
weir_compile_by_folder(weir-conformance ${conformance_sources})
target_link_libraries(weir-conformance PRIVATE weir_testkit)
add_test(NAME conformance COMMAND weir-conformance ${CMAKE_CURRENT_SOURCE_DIR}/conformance/datastream)
weir_add_tests(state weir_testkit)

weir_add_tests(node weir_node)
weir_add_job(test_job node/job/test_job.cpp)
weir_add_job(staged_job node/job/staged_job.cpp)
weir_add_job(port_job node/job/port_job.cpp)
weir_add_job(kafka_sink_job systems/job/kafka_sink_job.cpp)
foreach(topic commands reruns sources savepoints crashes cluster_nodes cluster_faults cluster_commands cluster_runs
              cluster_availability cluster_security setup chaos sql_time sql_edits sql site_to_site
              site_to_site_commands diagnosis monitoring pitfalls giving_up)
  add_test(NAME node-${topic} COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider
                                      ${CMAKE_CURRENT_SOURCE_DIR}/node/test_${topic}.py)
  set_tests_properties(node-${topic} PROPERTIES ENVIRONMENT WEIR_BUILD=${PROJECT_BINARY_DIR})
endforeach()

weir_add_tests(server weir_node)
weir_add_job(faulty_job server/job/faulty_job.cpp)
target_compile_definitions(server-tests PRIVATE FAULTY_JOB="$<TARGET_FILE:faulty_job>")
add_dependencies(server-tests faulty_job)

weir_add_tests(rest weir_node nlohmann_json::nlohmann_json)
add_dependencies(rest-tests weir word_count)
target_compile_definitions(rest-tests PRIVATE WEIR_BINARY="$<TARGET_FILE:weir>"
                                              WEIR_EXAMPLE="$<TARGET_FILE:word_count>")

weir_add_tests(sql weir_sql weir_testkit)
target_compile_definitions(sql-tests PRIVATE WEIR_SQL_TESTS="${CMAKE_CURRENT_SOURCE_DIR}/sql")
foreach(mode automatic streaming)
  foreach(parallelism 1 3)
    set(engine "'$<TARGET_FILE:weir>' run {} -p ${parallelism}")
    if(mode STREQUAL streaming)
      string(APPEND engine " -D execution.runtime-mode=streaming")
    endif()
    add_test(NAME sql-conformance-${mode}-${parallelism}
             COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check-sql --engine ${engine}
                     ${CMAKE_CURRENT_SOURCE_DIR}/conformance/sql)
  endforeach()
endforeach()
add_test(NAME sql-simulation COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/simulate-sql
                                     $<TARGET_FILE:weir>)
add_test(NAME sql-random-queries COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider
                                         ${CMAKE_CURRENT_SOURCE_DIR}/sql/random_queries)
set_tests_properties(sql-random-queries PROPERTIES ENVIRONMENT WEIR_BUILD=${PROJECT_BINARY_DIR})

weir_add_tests(site_to_site_server weir_connectors nlohmann_json::nlohmann_json)
target_compile_definitions(site_to_site_server-tests PRIVATE WEIR_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
weir_add_tests(site_to_site_client weir_connectors nlohmann_json::nlohmann_json)
target_sources(site_to_site_client-tests PRIVATE site_to_site_server/fixtures.cpp)
target_compile_definitions(site_to_site_client-tests PRIVATE WEIR_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")

weir_add_tests(postgres weir_connectors)
weir_add_job(postgres_job systems/job/postgres_job.cpp)

weir_add_job(dashboard_job systems/job/dashboard_job.cpp)

weir_add_tests(fuzz weir_sql weir_testkit)
# The transport and the job's API each have a weir::Stream.
set_source_files_properties(fuzz/node.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(fuzz-tests PRIVATE WEIR_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")

add_test(NAME soak COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/soak/soak.py --minutes 0.15 --pause 0
                           --fault-interval 2)
set_tests_properties(soak PROPERTIES ENVIRONMENT
                                     "WEIR_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/node")
