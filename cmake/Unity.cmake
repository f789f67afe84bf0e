# With CMAKE_UNITY_BUILD, the sources of each folder compile as one file. Most of the time of a compiler or linter goes to
# headers, and they are then read once. So names in unnamed namespaces must differ within a folder.
function(weir_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# A project that fetches Weir does not edit it, and wants it built soon.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_UNITY_BUILD ON)
endif()

if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It takes an included source file for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()
