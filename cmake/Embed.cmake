# weir_embed(TARGET NAME FOLDER PATTERN...) puts the matching text files under FOLDER into TARGET, as the symbol
# weir_NAME_files for embedded_files(). The assembler reads them, so an edit recompiles one tiny file.
function(weir_embed target name folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
  set(directives "")
  foreach(file IN LISTS files)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${folder} OUTPUT_VARIABLE path)
    string(APPEND directives ".asciz \"${path}\"\n.incbin \"${file}\"\n.byte 0\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/generated/${name}_files.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
asm(R"asm(
.pushsection .rodata
.globl weir_${name}_files
.hidden weir_${name}_files
weir_${name}_files:
${directives}.byte 0
.popsection
)asm");
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE ${source})
endfunction()
