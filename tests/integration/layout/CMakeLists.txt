add_test(NAME Layout.IncludesPointOneWay COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/includes.py ${kiln_SOURCE_DIR})
add_test(NAME Layout.TheCheckFindsPlantedFaults COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/planted.py)
