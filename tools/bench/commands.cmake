# `kiln bench`
kiln_sources(kiln_command AS_ONE ../bench/harness ../bench/memory)
kiln_sources(kiln_command AS_ONE ../bench/matrix ../bench/spmv)

set(_kiln_program_links kiln_internal)
kiln_add_program(kiln_memory_program ${kiln_SOURCE_DIR}/params/memory.json)
kiln_add_program(kiln_spmv_program ${kiln_SOURCE_DIR}/params/spmv.json)
target_link_libraries(kiln_command PRIVATE kiln_memory_program kiln_spmv_program)

# Both libraries are only there to be compared with.
target_link_libraries(kiln_command PRIVATE Eigen3::Eigen)
if(KILN_HAS_CUDA AND EXISTS ${KILN_CUDA_INCLUDE_DIR}/cusparse.h)
  include(CheckIncludeFileCXX)
  check_include_file_cxx(cusparse.h KILN_CUSPARSE_COMPILES "-isystem ${KILN_CUDA_INCLUDE_DIR}")
endif()
target_compile_definitions(kiln_command PRIVATE
                           KILN_HAS_CUSPARSE=$<AND:$<BOOL:${KILN_HAS_CUDA}>,$<BOOL:${KILN_CUSPARSE_COMPILES}>>)
