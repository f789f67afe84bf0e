# The Debian package, which `cpack` makes: all that `cmake --install` installs, and the component `debian`.
set(only_debian COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES weir.service DESTINATION /lib/systemd/system ${only_debian})
install(FILES config.yaml DESTINATION /etc/weir ${only_debian})
install(FILES lintian-overrides DESTINATION share/lintian/overrides RENAME weir ${only_debian})

# The licences of the libraries that are compiled or linked in ask for their notices to go along.
set(notices ${CMAKE_CURRENT_BINARY_DIR}/copyright)
install(CODE "execute_process(COMMAND \"${CMAKE_CURRENT_SOURCE_DIR}/print-copyright\" OUTPUT_FILE \"${notices}\"
                              COMMAND_ERROR_IS_FATAL ANY)" ${only_debian})
install(FILES ${notices} DESTINATION share/doc/weir ${only_debian})

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Weir ALL / ${PROJECT_BINARY_DIR} Weir debian /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME weir)
set(CPACK_PACKAGE_CONTACT "The Weir project <weir@localhost>" CACHE STRING "The maintainer of the package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "stream processor for SQL and C++ jobs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
Weir runs Flink SQL scripts and C++ jobs with event time, keyed state and
exactly-once output, on one machine or on a highly available cluster.

This package has the weir command, a systemd unit for a cluster's node, and
the headers, libraries and CMake files to build and test a job.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE gzip) # xz takes ten times as long
set(CPACK_DEBIAN_PACKAGE_SECTION misc)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Weir loads these libraries when a job first needs them, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers (>= 1.52), ca-certificates, tzdata, libcurl4, libpq5, librdkafka1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, make, cmake, catch2")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "zookeeper")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
