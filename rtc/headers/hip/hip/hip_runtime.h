#pragma once

// hiprtc and <kiln/prelude.hpp> have all that a kernel needs of this header.
