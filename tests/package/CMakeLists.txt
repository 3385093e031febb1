# kiln as other projects get it. Each test is a script; common.sh says what they are told.

# These sources belong to other builds. Here they are compiled for the warnings and the linter.
if(NOT KILN_SANITIZE)
  kiln_add_program(package_kernels project/app.json)
  add_library(package_sources OBJECT plain.cpp project/main.cpp compile_only/main.cpp)
  kiln_sources(package_sources)
  target_link_libraries(package_sources PRIVATE package_kernels)
  set_target_properties(package_sources PROPERTIES UNITY_BUILD OFF)
endif()

set(environment
  CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER} SOURCE=${kiln_SOURCE_DIR} BUILD=${kiln_BINARY_DIR}
  "PREFIX=${CMAKE_CURRENT_BINARY_DIR}/moved prefix" LIBDIR=${CMAKE_INSTALL_LIBDIR} VERSION=${PROJECT_VERSION}
  CUDA_ROOT_OF_BUILD=${KILN_CUDA_ROOT}
  NVCC=$<$<AND:$<BOOL:${KILN_HAS_CUDA}>,$<BOOL:${KILN_NVCC}>>:${KILN_NVCC}>)

function(package_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGS;PROPERTIES")
  add_test(NAME Package.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${arg_ARGS})
  set_tests_properties(Package.${name} PROPERTIES LABELS package TIMEOUT 1200 SKIP_RETURN_CODE 77
                       ENVIRONMENT "${environment}" ${arg_PROPERTIES})
endfunction()

set(installed PROPERTIES FIXTURES_REQUIRED prefix)
package_test(AnInstalledPrefixCanBeMoved install.sh PROPERTIES FIXTURES_SETUP prefix)
package_test(TheLibraryExportsThePublicApiAlone exports.sh ${installed})
package_test(FindPackageEmbedsSourcesAndFollowsTheirHeaders find_package.sh ${installed})
package_test(NinjaEmbedsWhatACleanBuildDoes incremental.py ARGS Ninja ${installed})
package_test(MakeEmbedsWhatACleanBuildDoes incremental.py ARGS "Unix Makefiles" ${installed})
package_test(PkgConfigIsEnoughToBuild pkg_config.sh ${installed})
package_test(AMakefileEmbedsAProgram makefile.sh ${installed})
package_test(TheReadmeHolds page.sh ARGS README.md ${installed})
package_test(TheTutorialHolds page.sh ARGS docs/tutorial.md ${installed})
package_test(TheCudaApplicationBuilds cuda_application.sh ARGS build ${installed} FIXTURES_SETUP heat)
package_test(TheCudaApplicationRuns cuda_application.sh ARGS run PROPERTIES FIXTURES_REQUIRED heat)
package_test(TheAttachedExampleBuildsAndPassesItsSelfTest attach.sh ARGS build ${installed} FIXTURES_SETUP orbits)
package_test(TheAttachedExampleRuns attach.sh ARGS run PROPERTIES FIXTURES_REQUIRED orbits)
package_test(AttachingWorksOnEveryLinkLine attach.sh ARGS link ${installed})
package_test(TheAttachedTrackerBuildsAndPassesItsSelfTest constants.sh ARGS build ${installed} FIXTURES_SETUP tracker)
package_test(TheAttachedTrackerMatchesTheOneWithHandles constants.sh ARGS run PROPERTIES FIXTURES_REQUIRED tracker)
package_test(ConstantsWorkWithMakeAndCMake constants.sh ARGS projects ${installed})
package_test(TheTrackFitBuildsAndPassesItsSelfTest track_fit.sh ARGS build ${installed} FIXTURES_SETUP track_fit)
package_test(TheTrackFitRuns track_fit.sh ARGS run PROPERTIES FIXTURES_REQUIRED track_fit)
package_test(UsesTakesFoldersAndMacrosFromTargets uses.sh ${installed})
package_test(KernelsGetTheMacrosOfHostCode definitions.sh ${installed})
package_test(BothPackagesWorkWhereverTheyAreUnpacked packages.sh ${installed})
package_test(FetchContentBuildsSomePartsWithClang fetch_content.sh PROPERTIES PROCESSORS 2)
package_test(TheTunerBuildsUnoptimised unoptimised.sh)
package_test(TheSmallestFormNeedsNoEigenCli11OrBoost smallest.sh PROPERTIES PROCESSORS 2)
