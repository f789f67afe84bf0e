# What `cmake --install` puts under a prefix. The prefix can be moved afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(archive_folder ${CMAKE_INSTALL_LIBDIR}/weir)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Weir)
set(doc_folder ${CMAKE_INSTALL_DATADIR}/doc/weir)

install(TARGETS weir)
install(FILES README.md DESTINATION ${doc_folder})
install(DIRECTORY docs examples DESTINATION ${doc_folder} PATTERN CMakeLists.txt EXCLUDE)
install(FILES deploy/completion/weir.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME weir)
install(FILES deploy/completion/_weir DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

# A job links nothing, but its test holds the runtime: every layer below the commands, the highest first.
get_property(layers GLOBAL PROPERTY WEIR_LAYERS)
list(REMOVE_ITEM layers weir_node)
list(REVERSE layers)
install(TARGETS ${layers} DESTINATION ${archive_folder})
install(FILES ${PUGIXML} DESTINATION ${archive_folder})
list(TRANSFORM layers REPLACE ".+" "lib\\0.a" OUTPUT_VARIABLE archives)
list(APPEND archives libpugixml.a)

set(made ${PROJECT_BINARY_DIR}/derived)
configure_package_config_file(cmake/WeirConfig.cmake.in ${made}/WeirConfig.cmake INSTALL_DESTINATION ${config_folder}
                              PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR archive_folder
                              NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${made}/WeirConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${made}/WeirConfig.cmake ${made}/WeirConfigVersion.cmake cmake/WeirJob.cmake DESTINATION ${config_folder})

configure_file(cmake/InstallDerived.cmake.in ${made}/InstallDerived.cmake @ONLY)
install(CODE "set(binary \"$<TARGET_FILE:weir>\")")
install(SCRIPT ${made}/InstallDerived.cmake)
