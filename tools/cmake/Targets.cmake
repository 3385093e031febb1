# How kiln's own targets are built. Nothing here reaches a project that links kiln.

# The library finds its worker in ../bin, so a generator must not put the configuration's name after those folders.
get_property(kiln_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
set(kiln_output ${kiln_BINARY_DIR})
if(kiln_multi_config)
  string(APPEND kiln_output /$<CONFIG>)
endif()

# Adds the given files, and every .cpp below the given folders, to a target, and gives it kiln's flags. A unity build
# compiles each folder as one unit, or with AS_ONE all of them.
function(kiln_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg AS_ONE "" "")
  foreach(path IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    set(files ${path})
    if(IS_DIRECTORY ${path})
      file(GLOB_RECURSE files CONFIGURE_DEPENDS ${path}/*.cpp)
    endif()
    target_sources(${target} PRIVATE ${files})
    foreach(file IN LISTS files)
      cmake_path(GET file PARENT_PATH group)
      cmake_path(RELATIVE_PATH group BASE_DIRECTORY ${kiln_SOURCE_DIR})
      if(arg_AS_ONE)
        set(group ${target}_${ARGV2})
      endif()
      string(MAKE_C_IDENTIFIER ${group} group)
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wnon-virtual-dtor
    # g++ 12 raises these inside std::string, and for every anonymous namespace of a unity build.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow
                             -Wno-stringop-overread -Wno-subobject-linkage>
    # libstdc++ 12's stable_sort calls a function that it has deprecated itself.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${KILN_WERROR}>:-Werror>)
  if(KILN_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${KILN_SANITIZE} -fno-sanitize-recover=all
                           -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${KILN_SANITIZE})
  endif()
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    UNITY_BUILD ${KILN_UNITY}
    UNITY_BUILD_MODE GROUP
    BUILD_RPATH_USE_ORIGIN ON
    INSTALL_RPATH_USE_LINK_PATH ON
    RUNTIME_OUTPUT_DIRECTORY ${kiln_output}/bin
    LIBRARY_OUTPUT_DIRECTORY ${kiln_output}/lib)
endfunction()

function(kiln_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
