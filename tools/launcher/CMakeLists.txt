# What stands before the compiler in an application's build: `kiln compile`, and kiln-embed for kiln_attach().
add_library(kiln_launcher STATIC)
kiln_sources(kiln_launcher AS_ONE .)
target_link_libraries(kiln_launcher PUBLIC kiln_application)
