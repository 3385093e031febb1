#pragma once

// hiprtc has this built in.
