# kiln as other projects get it. Each test is a script; common.sh says what they are told.

# These sources belong to other builds. Here they are compiled for the warnings and the linter.
if(NOT KILN_SANITIZE)
  kiln_add_program(outside_kernels project/app.json)
  add_library(outside_sources OBJECT abi.cpp plain.cpp project/main.cpp)
  kiln_sources(outside_sources)
  target_link_libraries(outside_sources PRIVATE outside_kernels)
  set_target_properties(outside_sources PROPERTIES UNITY_BUILD OFF)
endif()

find_program(KILN_CLANG NAMES clang++-19 clang++)
set(environment
  CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER} SOURCE=${kiln_SOURCE_DIR} BUILD=${kiln_BINARY_DIR}
  "PREFIX=${CMAKE_CURRENT_BINARY_DIR}/moved prefix" LIBDIR=${CMAKE_INSTALL_LIBDIR} VERSION=${PROJECT_VERSION}
  CLANG=$<$<BOOL:${KILN_CLANG}>:${KILN_CLANG}> NVCC=$<$<AND:$<BOOL:${KILN_HAS_CUDA}>,$<BOOL:${KILN_NVCC}>>:${KILN_NVCC}>)

function(outside_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGS;PROPERTIES")
  add_test(NAME Outside.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${arg_ARGS})
  set_tests_properties(Outside.${name} PROPERTIES LABELS outside TIMEOUT 1200 SKIP_RETURN_CODE 77
                       ENVIRONMENT "${environment}" ${arg_PROPERTIES})
endfunction()

set(installed PROPERTIES FIXTURES_REQUIRED prefix)
outside_test(AnInstalledPrefixCanBeMoved install.sh PROPERTIES FIXTURES_SETUP prefix)
outside_test(TheLibraryExportsThePublicApiAlone exports.sh ${installed})
outside_test(FindPackageEmbedsSourcesAndFollowsTheirHeaders find_package.sh ${installed})
outside_test(NinjaEmbedsWhatACleanBuildDoes incremental.py ARGS Ninja ${installed})
outside_test(MakeEmbedsWhatACleanBuildDoes incremental.py ARGS "Unix Makefiles" ${installed})
outside_test(PkgConfigIsEnoughToBuild pkg_config.sh ${installed})
outside_test(TheReadmesProjectRuns readme.sh ${installed})
outside_test(TheCudaApplicationBuilds cuda_application.sh ARGS build ${installed} FIXTURES_SETUP heat)
outside_test(TheCudaApplicationRuns cuda_application.sh ARGS run PROPERTIES FIXTURES_REQUIRED heat)
outside_test(TheTrackFitBuildsAndPassesItsSelfTest track_fit.sh ARGS build ${installed} FIXTURES_SETUP track_fit)
outside_test(TheTrackFitRuns track_fit.sh ARGS run PROPERTIES FIXTURES_REQUIRED track_fit)
outside_test(UsesTakesFoldersAndMacrosFromTargets uses.sh ${installed})
outside_test(BothPackagesWorkWhereverTheyAreUnpacked packages.sh ${installed})
outside_test(FetchContentBuildsWithClangAndNoCuda fetch_content.sh PROPERTIES PROCESSORS 2)
