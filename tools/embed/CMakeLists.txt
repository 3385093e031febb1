add_library(kiln_embedding STATIC)
kiln_sources(kiln_embedding AS_ONE embed.cpp host_macros.cpp record.cpp)
target_link_libraries(kiln_embedding PUBLIC kiln_internal)

add_executable(kiln_embed)
add_executable(kiln::embed ALIAS kiln_embed)
kiln_sources(kiln_embed main.cpp)
target_link_libraries(kiln_embed PRIVATE kiln_embedding)
set_target_properties(kiln_embed PROPERTIES OUTPUT_NAME kiln-embed EXPORT_NAME embed)
