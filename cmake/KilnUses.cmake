# What USES of kiln_add_program takes from CMake targets, as lines of -I, -isystem and -D for `kiln --uses`.

# Sets `result` to the targets given and all that they link.
function(_kiln_linked_targets result)
  set(found "")
  set(waiting ${ARGN})
  while(NOT "${waiting}" STREQUAL "")
    list(POP_FRONT waiting item)
    # Whether a generator expression holds does not matter: these only tell which folders are a library's.
    string(REGEX REPLACE "^\\$<.*[^:]:([^:].*[^>])>+$" "\\1" item "${item}")
    if(TARGET "${item}" AND NOT item IN_LIST found)
      list(APPEND found ${item})
      get_property(own TARGET ${item} PROPERTY LINK_LIBRARIES)
      get_property(passed_on TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND waiting ${own} ${passed_on})
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to a generator expression for the folders, without those after them.
function(_kiln_without_folders result folders)
  foreach(unwanted IN LISTS ARGN)
    string(REGEX REPLACE "[^A-Za-z0-9_/-]" "." pattern "${unwanted}")
    set(folders "$<FILTER:${folders},EXCLUDE,^${pattern}/*$>")
  endforeach()
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

# Runs at the end of the folder, so that it sees what is said of the targets after kiln_add_program.
function(_kiln_write_uses program)
  get_target_property(targets ${program} KILN_USES_TARGETS)
  get_target_property(file ${program} KILN_USES_FILE)
  set(folders "")
  set(macros "")
  foreach(target IN LISTS targets)
    foreach(prefix IN ITEMS "" INTERFACE_)
      list(APPEND folders "$<TARGET_PROPERTY:${target},${prefix}INCLUDE_DIRECTORIES>")
      list(APPEND macros "$<TARGET_PROPERTY:${target},${prefix}COMPILE_DEFINITIONS>")
    endforeach()
  endforeach()
  get_directory_property(of_this_folder COMPILE_DEFINITIONS)
  list(APPEND macros ${of_this_folder})

  set(system "")
  _kiln_linked_targets(linked ${targets})
  foreach(target IN LISTS linked)
    list(APPEND system "$<TARGET_PROPERTY:${target},INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>")
    get_target_property(is_system ${target} SYSTEM)
    if(is_system)
      list(APPEND system "$<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>")
    endif()
  endforeach()

  # kiln serves its own headers and the program's, and a compiler its own.
  get_target_property(own ${program} BINARY_DIR)
  set(unwanted ${own}/${program}.kiln/include ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  _kiln_without_folders(folders "${folders}" ${unwanted})
  _kiln_without_folders(system "${system}" ${unwanted})

  # A target may give each language other flags.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language CXX)
  foreach(gpu_language IN ITEMS HIP CUDA)
    if(gpu_language IN_LIST languages)
      set(language ${gpu_language})
    endif()
  endforeach()
  file(GENERATE OUTPUT ${file} CONDITION $<COMPILE_LANGUAGE:${language}> CONTENT
"-I $<JOIN:$<REMOVE_DUPLICATES:${folders}>,\n-I >
-isystem $<JOIN:$<REMOVE_DUPLICATES:${system}>,\n-isystem >
-D$<JOIN:$<REMOVE_DUPLICATES:${macros}>,\n-D>
")
endfunction()
