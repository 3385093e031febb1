"""includes.py on small trees."""

import tempfile
import unittest
from pathlib import Path

import includes


def faults_in(files: dict[str, str]) -> str:
    with tempfile.TemporaryDirectory() as root:
        for name, header in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f'#include "{header}"\n')
        return "\n".join(includes.faults(Path(root)))


class Planted(unittest.TestCase):
    def test_downwards_is_right(self) -> None:
        self.assertEqual(faults_in({"rtc/a/x.cpp": "src/b/y.hpp", "src/b/y.hpp": "vector"}), "")

    def test_upwards(self) -> None:
        self.assertIn("above it", faults_in({"src/b/y.cpp": "rtc/a/x.hpp", "rtc/a/x.hpp": "vector"}))

    def test_a_circle_of_folders_through_different_files(self) -> None:
        files = {"rtc/a/x.cpp": "rtc/b/y.hpp", "rtc/b/y.cpp": "../a/x.hpp", "rtc/a/x.hpp": "map", "rtc/b/y.hpp": "map"}
        self.assertIn("a circle", faults_in(files))

    def test_a_circle_with_a_subfolder(self) -> None:
        self.assertIn("a circle", faults_in({"rtc/a/x.hpp": "rtc/a/b/y.hpp", "rtc/a/b/y.hpp": "rtc/a/x.hpp"}))

    def test_another_back_end(self) -> None:
        self.assertIn("back end", faults_in({"rtc/hip/x.cpp": "rtc/cuda/y.hpp", "rtc/cuda/y.hpp": "map"}))

    def test_what_a_room_may_not_touch(self) -> None:
        for room, header in (
            ("plan", "rtc/cache/cache.hpp"),
            ("source", "rtc/diagnostics/log.hpp"),
            ("source", "src/support/process.hpp"),
            ("toolchain", "include/kiln/settings.hpp"),
            ("cuda/ir", "rtc/plan/plan.hpp"),
            ("build", "src/source/lexer.hpp"),
            ("build", "rtc/cuda/ir/ptx.hpp"),
            ("diagnostics", "rtc/worker/worker.hpp"),
        ):
            with self.subTest(room=room, header=header):
                self.assertIn("may not touch", faults_in({f"rtc/{room}/x.cpp": header, header: "map"}))
                self.assertEqual(faults_in({"rtc/other/x.cpp": header, header: "map"}), "")


if __name__ == "__main__":
    unittest.main()
