list(JOIN kiln_attach_flags " " attach_flags)
configure_file(attach.py ${kiln_BINARY_DIR}/bin/bench_attach @ONLY)
